// Descriptors that the kernel takes long to close, and those that a child of the recorder should not have.
#pragma once

#include "base/vec.h"

struct descriptors {
	int *items;
	size_t count, capacity;
};

// Closes all others, standard ones too. `kept` is in rising order. Safe after fork.
void descriptors_keep_only(const int *kept, size_t count);

// Closes them and empties the list. Each tracepoint's last close waits for the kernel's readers, one after another, so
// a long list is left to a process that does nothing but end.
void descriptors_let_go(struct descriptors *descriptors);
