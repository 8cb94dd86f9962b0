// The stretches in which each process's frees may have been lost. A zeroed list is empty.
#pragma once

#include "model/losses.h"

// By process, where 0 stands for all. Each is in order of its start, with `to_ns` the latest so far.
struct heap_doubts {
	struct losses *items;
	size_t count, capacity;
};

bool heap_doubts_read(struct model *model, struct heap_doubts *doubts, struct error *err);

// The first such moment from `time_ns` on, or INT64_MAX. It takes any id.
int64_t heap_doubts_first(const struct heap_doubts *doubts, uint32_t process, int64_t time_ns);

void heap_doubts_cleanup(struct heap_doubts *doubts);
