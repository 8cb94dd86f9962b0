// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds the stacks of a thread that runs Go. Its runtime collects garbage, grows stacks, calls C and takes signals on
// the thread's own stacks, while the callers are on the goroutine's.
//
// Nothing says that a program is Go's, except that these structures point at each other. They are the program's word,
// and choose only which of its own bytes are copied.
#pragma once

#include "record/probe/x86_64.h"

// The start of runtime.g, which has not changed since Go 1.4.
struct go_routine {
	__u64 low, high; // of its stack
	__u64 unused[4];
	__u64 thread;
	__u64 saved_sp, saved_ip;
};

// Offsets in runtime.m.
enum {
	GO_SYSTEM_ROUTINE = 0,
	GO_CURRENT_ROUTINE = 184, // since Go 1.25, and before that the next word
	GO_THREAD_BYTES = 256
};

// A read that fails is slow, so what cannot be an address is not tried.
PROBE_INLINE bool read_go_routine(__u64 address, struct go_routine *routine)
{
	return address >= 64 << 10 && !(address & 0xffff800000000007) &&
	       !bpf_probe_read_user(routine, sizeof(*routine), (void *)address);
}

PROBE_INLINE bool is_on_stack_of(const struct go_routine *routine, __u64 address)
{
	return address >= routine->low && address < routine->high;
}

// Returns how much of the stack at `sp` there is, or 0 if that is not known.
__noinline __u64 find_go_stacks(__u64 thread_pointer, __u64 sp, struct goroutine_state *other)
{
	enum {
		UNKNOWN_DEPTH_BYTES = 32 << 10
	};
	struct go_routine routine;
	__u64 running = thread_pointer ? read_user_word(thread_pointer - sizeof(__u64)) : 0;
	if (!other || !read_go_routine(running, &routine) || routine.high - routine.low - 1 >= 1 << 30 ||
	    routine.thread % 8)
		return 0;
	__u64 thread = routine.thread, system = read_user_word(thread + GO_SYSTEM_ROUTINE),
	      system_sp = routine.saved_sp;
	__u64 own_bytes = is_on_stack_of(&routine, sp) ? routine.high - sp : 0;
	if (!read_go_routine(system, &routine) || routine.thread != thread)
		return 0;
	// Go only guesses where the stack of one of the C library's threads ends.
	if (running == system && thread_pointer - thread >= GO_THREAD_BYTES)
		own_bytes = 0;
	if ((!read_go_routine(read_user_word(thread + GO_CURRENT_ROUTINE + 8), &routine) || routine.thread != thread) &&
	    (!read_go_routine(read_user_word(thread + GO_CURRENT_ROUTINE), &routine) || routine.thread != thread))
		return own_bytes;
	if (is_on_stack_of(&routine, sp))
		return routine.high - sp;
	if (running == system && is_on_stack_of(&routine, routine.saved_sp))
		*other = (struct goroutine_state){routine.saved_sp, routine.saved_ip, system_sp};
	else
		other->address = routine.high - at_most(routine.high - routine.low, UNKNOWN_DEPTH_BYTES);
	other->stack_bytes = routine.high - other->address;
	return own_bytes;
}
