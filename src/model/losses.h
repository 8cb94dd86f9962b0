// What the trace lacks: events that the recorder dropped, and parts of the file that are damaged.
#pragma once

#include "model/model.h"

struct loss {
	int64_t from_ns, to_ns;
	int64_t count;    // MISSING if unknown
	int32_t cpu;      // -1 for any
	uint32_t affects; // LOST_ bits
	uint32_t reason;  // for model_text
};

struct losses {
	struct loss *items; // in order of their start
	size_t count, capacity;
};

// Release the list with SCOPED(vec).
bool losses_read(struct model *model, struct losses *losses, struct error *err);

// The recorder's last checkpoint; its time is MISSING if there is none.
bool losses_last_checkpoint(const struct model *model, struct checkpoint_event *checkpoint_out, struct error *err);

// The stretches in which one kind of event may be missing, arranged to be asked about quickly.
struct gaps {
	VEC(struct gap) all;
};

void gaps_init(struct gaps *gaps, const struct losses *losses, uint32_t affects);
void gaps_cleanup(struct gaps *gaps);

enum {
	ANY_CPU = -2
};

bool gaps_search(const struct gaps *gaps, int32_t cpu, int64_t from_ns, int64_t to_ns);

// Whether events of that CPU, or of ANY_CPU, may be missing between the two times.
static inline bool gaps_overlap(const struct gaps *gaps, int32_t cpu, int64_t from_ns, int64_t to_ns)
{
	return gaps->all.count && gaps_search(gaps, cpu, from_ns, to_ns);
}
