// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Writing records, and deciding whose to write.
//
// Each CPU has a ring in an array that the recorder maps. Unlike BPF's own ring buffer it takes no lock and holds
// records whose size is known only at run time. Probes may nest or be preempted: a compare-and-swap reserves, and the
// seal publishes. The time is read after reserving, so the reader knows that no record it has yet to see is older than
// the moment at which it looked.
#pragma once

#include "record/probe/kernel.h"
#include "record/probe/shared.h"

const volatile struct probe_config config SEC(".rodata.config") = {};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct ring)); // the recorder sets this and the count
	__uint(max_entries, 1);
} rings SEC(".maps");

// Carries nothing: it is the way that a probe can wake the recorder.
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PAGE_BYTES);
} doorbell SEC(".maps");

extern void *bpf_rdonly_cast(const void *address, __u32 type_id) __ksym __weak;

// The same pointer, for reading other pointers through. For each one that is read through a pointer that it trusts, the
// verifier searches all the kernel's types by name, on every path: that would be most of the time taken to start.
#define UNTRUSTED(type, pointer) \
	(config.direct_kernel_reads ? (struct type *)bpf_rdonly_cast(pointer, config.type_ids.type) \
	                            : (struct type *)(pointer))

#define MAPPED_ARRAY(name, entry_bytes, count) \
	struct { \
		__uint(type, BPF_MAP_TYPE_ARRAY); \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(key_size, sizeof(__u32)); \
		__uint(value_size, entry_bytes); \
		__uint(max_entries, count); \
	} name SEC(".maps")

// A bit for each process, by the kernel's id. Each new process writes its bit, so an exit need not clear it.
MAPPED_ARRAY(scope, sizeof(__u64), MOST_TIDS / 64);

PROBE_INLINE bool in_scope(const struct task_struct *task)
{
	if (!config.scoped)
		return true;
	__u32 tgid = task->tgid, index = tgid / 64;
	const __u64 *bits = bpf_map_lookup_elem(&scope, &index);
	return bits && *bits >> tgid % 64 & 1;
}

#define SOURCE_IS_ON(name) (config.sources >> SOURCE_##name & 1)
#define WANTS_STACKS(name) (config.stacks >> SOURCE_##name & 1)

// A recorder, this one or another, would feed on its own system calls. No unprivileged program can pass for one.
PROBE_INLINE bool is_recorder(const struct task_struct *task)
{
	if (task->static_prio != config.recorder_priority)
		return false;
	task = UNTRUSTED(task_struct, task);
	static const char name[sizeof(task->comm)] = RECORDER_NAME;
	const __u64 *words = (const __u64 *)task->group_leader->comm;
	return words[0] == ((const __u64 *)name)[0] && words[1] == ((const __u64 *)name)[1] &&
	       !task->real_cred->uid.val;
}

PROBE_INLINE struct ring *ring_of(__u32 cpu)
{
	return bpf_map_lookup_elem(&rings, &cpu);
}

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
	__uint(max_entries, 1);
} cpu_pin SEC(".maps");

// Of the kernels that preempt probes, some spare those that use a per-CPU map.
PROBE_INLINE void ask_not_to_be_preempted(void)
{
	void *map = &cpu_pin;
	asm volatile("" : : "r"(map));
}

// This CPU's ring, for a probe that runs with interrupts on. A probe that is preempted inside a record holds up the
// ring for as long as its thread waits.
PROBE_INLINE struct ring *hold_ring(void)
{
	ask_not_to_be_preempted();
	return ring_of(bpf_get_smp_processor_id());
}

PROBE_INLINE void wake_recorder(void)
{
	__u64 nothing = 0;
	bpf_ringbuf_output(&doorbell, &nothing, sizeof(nothing), BPF_RB_FORCE_WAKEUP);
}

// Keeps the compiler from using what it knows of a value, so that the bounds which follow reach the verifier.
#define OPAQUE(value) asm volatile("" : "+r"(value))

PROBE_INLINE __u64 at_most(__u64 value, __u64 limit)
{
	OPAQUE(value);
	if (value > limit)
		value = limit;
	OPAQUE(value);
	return value;
}

PROBE_INLINE __u64 ring_used_bytes(const struct ring *ring)
{
	return *(const volatile __u64 *)&ring->head - *(const volatile __u64 *)&ring->tail;
}

PROBE_INLINE void *ring_at(struct ring *ring, __u64 position)
{
	return ring->data + (position & (config.ring_bytes - 8));
}

struct reservation {
	__u64 position;
	__u32 size_bytes;
	enum record_kind kind;
};

PROBE_INLINE void count_loss(struct ring *ring, enum record_kind kind)
{
	__u64 now_ns = bpf_ktime_get_boot_ns();
	__sync_val_compare_and_swap(&ring->lost_first_ns, 0, now_ns);
	ring->lost_last_ns = now_ns;
	__sync_fetch_and_or(&ring->lost_kinds, 1ULL << kind);
	__sync_fetch_and_add(&ring->lost_count, 1);
}

// Notes by a 64-bit key that records of some kind depend on. It takes memory as it fills, and drops none unasked.
#define TABLE(name, note_type) \
	struct { \
		__uint(type, BPF_MAP_TYPE_HASH); \
		__uint(map_flags, BPF_F_NO_PREALLOC); \
		__uint(key_size, sizeof(__u64)); \
		__uint(value_size, sizeof(note_type)); \
		__uint(max_entries, 1 << 18); \
	} name SEC(".maps")

// `how` is BPF_ANY or BPF_NOEXIST. If there is no room, the trace says that records of that kind may be missing.
PROBE_INLINE void table_put(void *table, __u64 key, const void *note, __u64 how, enum record_kind kind)
{
	enum {
		EXISTS = -17
	};
	int status = (int)bpf_map_update_elem(table, &key, note, how);
	struct ring *ring = status && status != EXISTS ? ring_of(bpf_get_smp_processor_id()) : NULL;
	if (ring)
		__sync_fetch_and_or(&ring->overflow_kinds, 1ULL << kind);
}

#define NO_POSITION (~0ULL)

PROBE_INLINE __u64 try_to_reserve(struct ring *ring, __u32 size_bytes, __s64 room_bytes)
{
	__u64 head = *(volatile __u64 *)&ring->head;
	bool has_room = (__s64)(head + size_bytes - *(volatile __u64 *)&ring->tail) <= room_bytes;
	return has_room && __sync_val_compare_and_swap(&ring->head, head, head + size_bytes) == head ? head
	                                                                                             : NO_POSITION;
}

// Only a probe that interrupts this one can make the swap fail, but interrupts can come back to back.
__noinline __u64 reserve_again(__u32 size_bytes, __s64 room_bytes, __u32 kind)
{
	struct ring *ring = ring_of(bpf_get_smp_processor_id());
	if (!ring)
		return NO_POSITION;
	for (int tries = 0; tries < 8; tries++) {
		__u64 position = try_to_reserve(ring, size_bytes, room_bytes);
		if (position != NO_POSITION)
			return position;
	}
	count_loss(ring, kind);
	return NO_POSITION;
}

// Returns the record, with its time and no stack, or counts it as lost. `size_bytes` is a multiple of 8.
PROBE_INLINE void *record_begin(struct ring *ring, enum record_kind kind, __u32 size_bytes, struct reservation *out)
{
	// The last quarter is kept for the records that say who is who.
	__s64 room_bytes = kind <= RECORD_FILE_NAME ? config.ring_bytes : config.ring_bytes / 4 * 3;
	__u64 head = try_to_reserve(ring, size_bytes, room_bytes);
	if (head == NO_POSITION && (head = reserve_again(size_bytes, room_bytes, kind)) == NO_POSITION)
		return NULL;
	*out = (struct reservation){head, size_bytes, kind};
	struct record *record = ring_at(ring, head);
	record->kernel_half = record->user_half = HALF_UNWANTED;
	record->time_ns = bpf_ktime_get_boot_ns();
	return record;
}

// Wakes the recorder for each eighth of the ring that fills.
PROBE_INLINE void record_end(struct record *record, const struct reservation *reserved)
{
	barrier(); // x86 keeps stores in order
	record->seal = seal_of(config.seal_secret, reserved->position, reserved->size_bytes, reserved->kind);
	if ((reserved->position ^ (reserved->position + reserved->size_bytes)) >= config.ring_bytes / 8)
		wake_recorder();
}
