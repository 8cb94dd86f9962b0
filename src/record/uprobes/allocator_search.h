// Finds the allocator in a binary, and the instructions at which sources/heap.bpf.c has to see it.
#pragma once

#include "record/uprobes/study.h"

// Leaves the plan empty if there is no allocator, and fails if there is one that cannot be probed. While
// the uprobes are being attached in their order, no free is missed of a block that was seen.
bool allocator_search(struct names *names, struct plan *plan, struct error *err);
