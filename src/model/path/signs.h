// What the kernel's functions in a stack say about a wait, or about the wake-up that ended it.
#pragma once

#include "model/model.h"

enum {
	SIGN_AWAITS_DISK = 1 << 0,
	SIGN_IN_FAULT = 1 << 1,
	SIGN_DISK_DONE = 1 << 2,
	SIGN_PACKET = 1 << 3,
	SIGN_SLEEPS = 1 << 4, // for a time, rather than for something with a timeout
};

// The signs of each entry of the model's `stacks->all`, for the caller to free.
uint8_t *signs_read(const struct model *model);
