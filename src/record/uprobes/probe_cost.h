// Measures what the probes add to a call on this machine, by probing empty functions of the recorder's own.
#pragma once

#include "record/uprobes/placements.h"

struct probe_cost {
	int64_t whole_ns;  // of an entry and a return
	int64_t inside_ns; // how much of that falls between the two, and so in the call's duration
};

// The first is for an entry that the kernel emulates, and the second for one that it steps. They are left 0 if the
// probes cannot be attached. Call it before the recording's time 0.
void probe_cost_measure(struct probes *probes, struct placements *placements, struct probe_cost costs[2]);
