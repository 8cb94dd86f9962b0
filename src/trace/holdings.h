// The blocks of heaps and ranges of addresses that processes still hold, after the events that it has been shown. It
// serves to begin another trace from that point. Zeroed, it is empty; ids and times are those of the trace.
#pragma once

#include "base/idmap.h"
#include "trace/roster.h"
#include "trace/vm_history.h"

struct holdings {
	VEC(struct heap_change_event) blocks; // those that `frees` are spare
	VEC(uint32_t) spare;
	VEC(struct held_heap {
		struct idmap blocks;              // from 1, by address
		uint64_t doubt_ns;                // the frees of blocks from before this may be lost
	}) heaps;                                 // by process; the doubt of 0 holds for all
	VEC(struct heap_change_event) last_freed; // by thread
	struct vm_history vm;
};

// The roster has been shown the change's thread. `op` is the text of that field, or NULL.
void holdings_note_heap(struct holdings *holdings, const struct roster *roster, const struct heap_change_event *change,
                        const char *op);
void holdings_note_vm(struct holdings *holdings, const struct roster *roster, struct vm_change_event change);

// Changes of a process's heap, or for 0 of any, may be missing in that stretch. The caller keeps the id within bounds.
void holdings_doubt(struct holdings *holdings, uint32_t process, uint64_t time_ns, uint64_t length_ns);

// Once, at the end: gives `visit` an event that allocates each thing that a living process surely holds.
void holdings_each(struct holdings *holdings, const struct roster *roster,
                   void (*visit)(void *context, enum event_id id, const void *event), void *context);

void holdings_cleanup(struct holdings *holdings);
