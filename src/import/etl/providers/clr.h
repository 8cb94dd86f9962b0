// What the events of .NET tell about other events: the names of generated code, and stacks.
#pragma once

#include "import/etl/etl.h"
#include "import/etl/providers/layouts.h"

// Starts zeroed but for the first member.
struct etw_clr {
	struct etl *etl;
	struct idmap named;        // addresses, with their process
	struct idmap stack_by_tid; // the ticket of each thread's latest event
	struct buffer name, signature;
};

static inline bool etw_is_clr(const struct layout_set *set)
{
	return set == &clr_runtime_layouts || set == &clr_rundown_layouts || set == &clr_private_layouts;
}

// True if the record is only the stack of its thread's previous event, which now has it.
bool etw_clr_take_stack(struct etw_clr *clr, const struct layout_set *set, const struct etl_record *record);

// For each other record of .NET, with the ticket of its stack.
void etw_clr_add(struct etw_clr *clr, const struct layout_set *set, const struct etl_record *record, uint32_t stack);

void etw_clr_cleanup(struct etw_clr *clr);
