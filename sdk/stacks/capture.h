// The calling thread's stack, as a number that its recorders know the meaning of. The CMake target is wt_stacks.
//
// Nothing here locks or changes errno, so allocators and signal handlers may call.
#pragma once

#include <stdint.h>

#include "base/stack_records.h"

#pragma GCC visibility push(hidden)

// Call it once, before the first capture.
void stack_capture_init(void);

// `gate` is a whole channel_gate() that is not 0. `frame` is __builtin_frame_address(0) of a function that has yet to
// return, and whose caller becomes the innermost frame. A new stack is first defined in each slot, so call it before
// channel_begin. The id serves this thread's next record; it is 0 if there is none to be had.
uint32_t stack_capture(uint32_t gate, const void *frame);

#pragma GCC visibility pop
