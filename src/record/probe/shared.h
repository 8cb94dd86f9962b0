// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the probes and the recorder both see: the settings, each CPU's ring, its records, and the learned stacks.
#pragma once

#include "record/probe/records/calls.h"
#include "record/probe/records/interrupts.h"
#include "record/probe/sources.h"

// The structures that probes cast pointers to.
#define CAST_TYPES(T) T(task_struct) T(pt_regs) T(linux_binprm) T(address_space) T(bio) T(request)
#define DECLARE_TYPE_ID(name) __u32 name;
struct kernel_type_ids {
	CAST_TYPES(DECLARE_TYPE_ID)
};

// Constant once the probes are loaded, so that the verifier drops the code that is not needed.
struct probe_config {
	source_bits sources, stacks; // those that are on, and those with stacks
	__u64 seal_secret;
	struct kernel_type_ids type_ids;
	__u32 ring_bytes; // a power of two
	__u32 most_copy_bytes;
	__u32 pid_namespace, mount_namespace; // inode numbers of the recorder's
	__u32 launch_pid;                     // joins the scope when it calls exec
	__u8 scoped;                          // only processes in the scope map are recorded
	__u8 scope_is_namespace;
	__u8 direct_kernel_reads;                        // the kernel has bpf_rdonly_cast
	__u8 uring_passes_entry;                         // io_uring_complete has the entry, not its members
	__u8 recorder_priority;                          // as the kernel counts it
	__u32 counted_events;                            // perf events of the source `counters`
	__u64 channel_bytes;                             // the size of a program's channel, if a source listens to them
	struct call_class call_classes[2][CALL_NUMBERS]; // of 64-bit calls, then of 32-bit ones
};

// The name of every recorder's main thread.
#define RECORDER_NAME "wholetrace"

enum {
	MOST_TIDS = 1 << 22,
	TID_IDLE = 0,
	TID_OUTSIDE = MOST_TIDS,
	PAGE_BYTES = 4096,
	MOST_COPY_BYTES = 512 << 10,
	RED_ZONE_BYTES = 16,
	MOST_SYSTEM_COPY_BYTES = 64 << 10, // of a stack that a goroutine's follows
	MOST_ARGUMENT_BYTES = 64 << 10,
	MOST_KERNEL_FRAMES = 127,
	MOST_KERNEL_COPY_BYTES = 4096,
	SCRATCH_BYTES = 16 << 10,
	// A record is never split: one that starts near the ring's end runs on into this much more memory.
	RING_SLACK_BYTES = MOST_COPY_BYTES + MOST_SYSTEM_COPY_BYTES + (16 << 10),
};

// What a CPU is running. The values are those of enum waker_context.
enum cpu_context {
	IN_THREAD = 1,
	IN_IRQ,
	IN_SOFTIRQ,
	IN_TIMER
};

// One CPU's ring. Positions count bytes from the start of the recording.
struct ring {
	__u64 head;           // probes reserve by moving this
	__u64 copy_budget_ns; // a copy is allowed once the clock has passed this
	__u64 pointer_as_number;
	__u32 scratch_turn; // counts the uses of the scratch space
	__u8 interrupt;     // enum cpu_context, or 0 outside interrupts
	__u32 handler_depth;
	__u64 handled_ns; // adds up the own time of finished handlers, so its growth during one is what was nested in
	                  // it
	struct running_handler handlers[MOST_NESTED_HANDLERS];

	__attribute__((aligned(128))) __u64 tail; // the recorder has read up to here
	__u64 lost_count;
	__u64 lost_first_ns, lost_last_ns; // the recorder zeroes the first
	__u64 lost_kinds;                  // a bit for each enum record_kind
	__u64 overflow_kinds;              // the same for those that a full TABLE may cost
	__u32 hotplug_count;
	// In the first ring only: when the machine last slept, and the last step of going to sleep or waking.
	__u64 sleep_from_ns, sleep_to_ns; // the recorder zeroes the first
	__u64 sleep_step_ns, slept_ns;

	__attribute__((aligned(128))) __u8 scratch[2 * SCRATCH_BYTES]; // twice, to give the verifier simple bounds
	__u8 data[];
};

// How a record holds one half of its stack. Any other value is the id of a learned stack.
enum {
	HALF_UNWANTED,
	HALF_ABSENT, // the thread has no such half
	HALF_LOST,
	HALF_FOLLOWS, // after the record's own fields: a kernel_walk, then a user_copy
	HALF_FIRST_ID,
};

// The upper half of a seal tells a record from what an earlier lap left in its place. It is secret because a traced
// program chooses the bytes of its stack copies.
PROBE_INLINE __u32 seal_tag(__u64 secret, __u64 position)
{
	return (position >> 3) + secret;
}

PROBE_INLINE __u64 seal_of(__u64 secret, __u64 position, __u32 size_bytes, enum record_kind kind)
{
	return (__u64)seal_tag(secret, position) << 32 | size_bytes << 8 | kind;
}

struct kernel_walk {
	__u64 key; // 0 if it is not to be learned
	__u16 frame_count;
	__u16 copy_bytes;
	__u8 in_system_call, in_interrupt;
	__u64 frames[MOST_KERNEL_FRAMES]; // innermost first
	__u64 copy[];                     // the stack from the probe's arguments up
};

enum {
	USER_REGISTERS = 17,
	USER_BP = 6,
	USER_SP = 7,
	USER_IP = 16
}; // DWARF's numbering

// As struct unwind_goroutine.
struct goroutine_state {
	__u64 address, ip, system_sp;
	__u64 stack_bytes; // 0 if there is none; they follow those of the thread's stack
};

struct user_state {
	__u64 registers[USER_REGISTERS];
	__u32 stack_bytes; // how much is worth copying
	__u16 is_32_bit;
	__u16 may_be_past_breakpoint; // the instruction pointer may be one byte too far
	struct goroutine_state goroutine;
};

struct user_copy {
	__u64 key; // 0 if it is not to be learned
	struct user_state state;
	__u8 red_zone[RED_ZONE_BYTES]; // from below the stack pointer, where some hand-written code keeps its frame
	__u8 stack[];
};

// A learned stack holds where to look and a hash of what must be there. The hash starts from the key and the id, so an
// entry that is read while the recorder rewrites it fails like any other mismatch, and needs no lock.
PROBE_INLINE __u64 check_add(__u64 check, __u64 word)
{
	return (check ^ word) * 0x9e3779b97f4a7c15ULL;
}

PROBE_INLINE __u64 check_start(__u64 key, __u32 id)
{
	return check_add(key, id);
}

enum {
	KERNEL_SETS = 256,
	KERNEL_WAYS = 8,
	KERNEL_SLOTS = 49
};

struct learned_kernel {
	__u64 key, check;
	__u64 outermost; // what the first slot holds: most wrong entries fail on this alone
	__u32 id;
	__u16 slot_count;
	__u16 slots[KERNEL_SLOTS]; // offsets from the probe's arguments
};

enum {
	USER_SETS = 1024,
	USER_WAYS = 4,
	USER_SEGMENTS = 32,
	USER_SLOTS = 256,
	SLOT_RELATIVE = 0x8000
};

struct learned_user {
	__u64 key, check;
	__u32 id;
	__u16 slot_count;
	__u8 segment_count;
	__u8 uses_bp;
	struct learned_segment {
		__u32 from; // offset from the stack pointer
		__u16 to;   // offset in the scratch space
		__u16 bytes;
	} segments[USER_SEGMENTS];
	__u16 slots[USER_SLOTS]; // offsets in the scratch space; SLOT_RELATIVE takes the stack pointer from the word
};

// The first of the entries that a key may be in.
PROBE_INLINE __u32 learned_set(__u64 key, __u32 sets, __u32 ways)
{
	return (key >> 48) % sets * ways;
}

// A thread's CPU time is the kernel's own count, shifted by this much so that 32 bits span over an hour.
enum {
	CPU_TIME_SHIFT = 10
};

struct task_info {
	__u64 start_ns;
	__u64 run_identity; // with the pid, tells a program run from every other of this boot
	__u64 cgroup_id;
	__u32 tid, tgid, parent_tgid;           // as the kernel numbers them
	__u32 our_tid, our_pid, our_parent_pid; // in the recorder's PID namespace, or 0
	__u32 own_pid, own_tid;                 // in its own
	__u32 uid, unused;
	__u64 cpu_time;
	char name[16];
};

// The record's tid is the creator's.
struct fork_record {
	struct record head;
	struct task_info child;
};

// The record's tid is the one from before, and its detail counts the bytes of the arguments.
struct exec_record {
	struct record head;
	struct task_info task;
	__u64 all_argument_bytes;
	char file_name[64];
	char arguments[];
};

// The detail is the status, as wait() gives it.
struct exit_record {
	struct record head;
	__u32 uid;
	__u32 is_last;
};

struct rename_record {
	struct record head;
	char name[16];
};

struct sample_record {
	struct record head;
	__u64 ip; // names the function when there is no stack
};

// What the task iterator says of each thread.
struct task_listing {
	struct task_info task;
	__u64 time_ns;
	__u64 switch_count;
	__u32 state;
	__u16 cpu;
	__u8 on_cpu, has_user_half;
	struct user_state user;
	__u64 frame_count; // this many kernel frames follow
};

PROBE_INLINE int is_kernel_address(__u64 address)
{
	return (__s64)address < 0;
}
