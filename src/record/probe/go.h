// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds the stacks of a thread that runs Go. Its runtime collects garbage, grows stacks, calls C and takes signals on
// the thread's own stacks, while the callers are on the goroutine's.
//
// Nothing says that a program is Go's, except that these structures point at each other. They are the program's word,
// and choose only which of its own bytes are copied.
#pragma once

#include "record/probe/x86_64.h"

// Offsets in runtime.g, where they have not changed since Go 1.4, and in runtime.m.
enum {
	GO_STACK_LOW = 0,
	GO_STACK_HIGH = 8,
	GO_THREAD = 48,
	GO_SAVED_SP = 56,
	GO_SAVED_IP = 64,

	GO_SYSTEM_ROUTINE = 0,
	GO_CURRENT_ROUTINE = 184, // since Go 1.25, and before that the next word
	GO_THREAD_BYTES = 256
};

// 0 for what cannot be a structure's address, since a read that fails is slow.
PROBE_INLINE __u64 go_member(__u64 address, __u64 offset)
{
	return address >= 64 << 10 && !(address & 0xffff800000000007) ? read_user_word(address + offset) : 0;
}

// How much of a routine's stack lies from `address` up; 0 if that is not in it.
PROBE_INLINE __u32 go_bytes_above(__u64 routine, __u64 address)
{
	__u64 bytes = read_user_word(routine + GO_STACK_HIGH) - address;
	return bytes < 1 << 30 && address >= read_user_word(routine + GO_STACK_LOW) ? bytes : 0;
}

// 0 if it is running none.
PROBE_INLINE __u64 go_current_routine(__u64 thread)
{
	__u64 routine = read_user_word(thread + GO_CURRENT_ROUTINE + sizeof(__u64));
	if (go_member(routine, GO_THREAD) == thread)
		return routine;
	routine = read_user_word(thread + GO_CURRENT_ROUTINE);
	return go_member(routine, GO_THREAD) == thread ? routine : 0;
}

union go_sizes {
	__u64 both;
	struct {
		__u32 own_bytes;   // of the stack at the stack pointer; 0 if that is not known
		__u32 other_bytes; // of the goroutine's, if that is another
	};
};

// Returns a union go_sizes. `other`, unless it is NULL, gets the rest of what there is to say of that stack.
__noinline __u64 find_go_stacks(__u64 thread_pointer, __u64 sp, struct goroutine_state *other)
{
	enum {
		UNKNOWN_DEPTH_BYTES = 32 << 10
	};
	__u64 running = thread_pointer ? read_user_word(thread_pointer - sizeof(__u64)) : 0;
	__u64 thread = go_member(running, GO_THREAD), system = go_member(thread, GO_SYSTEM_ROUTINE);
	if (!system || go_member(system, GO_THREAD) != thread)
		return 0;
	__u64 routine = go_current_routine(thread);
	union go_sizes sizes = {.own_bytes = routine ? go_bytes_above(routine, sp) : 0};
	if (sizes.own_bytes)
		return sizes.both;
	// Go only guesses where the stack of one of the C library's threads ends.
	if (running != system || thread_pointer - thread < GO_THREAD_BYTES)
		sizes.own_bytes = go_bytes_above(running, sp);
	if (!routine)
		return sizes.both;
	sizes.other_bytes = running == system ? go_bytes_above(routine, read_user_word(routine + GO_SAVED_SP)) : 0;
	if (sizes.other_bytes && other) {
		other->ip = read_user_word(routine + GO_SAVED_IP);
		other->system_sp = read_user_word(system + GO_SAVED_SP);
	}
	__u64 high = read_user_word(routine + GO_STACK_HIGH);
	if (!sizes.other_bytes)
		sizes.other_bytes = at_most(high - read_user_word(routine + GO_STACK_LOW), UNKNOWN_DEPTH_BYTES);
	if (other)
		other->address = high - sizes.other_bytes;
	return sizes.both;
}
