// What channel.c and channel_open.c share.
#pragma once

#include "channel.h"

#pragma GCC visibility push(hidden)

// A segment of a slot's area, which is mapped on first use and then stays. NULL if it cannot be.
void *channel_segment(unsigned slot, unsigned segment);

// In a child, unmaps the parent's.
void channel_drop_segments(void);

// Closes the slot's gate and frees its memory, if its owner is still that one.
void channel_release(unsigned slot, uint32_t owner);

enum channel_rights {
	CHANNEL_MAY_NOTHING,
	CHANNEL_MAY_OPEN,
	CHANNEL_MAY_CALL // on recorders, to take up their offers
};

// What this thread's seccomp filters let it survive.
enum channel_rights channel_find_rights(void);

// Whether the recording with this token is still running.
bool channel_offer_stands(uint64_t token);

// How far this process's CLOCK_BOOTTIME is ahead of the machine's.
int64_t channel_clock_offset_ns(void);

#pragma GCC visibility pop
