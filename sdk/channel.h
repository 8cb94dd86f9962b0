// A program's way to its recorders (base/channel_layout.h), for the provider library and the heap shim. Each library
// links a copy of its own, the CMake target wt_channel.
//
// Nothing here waits, locks, calls malloc, changes errno or keeps a descriptor, so any thread or signal handler may
// call. Several recordings can listen at once, each in a slot, and a record is written to each:
//
//	uint32_t gate = channel_gate();
//	CHANNEL_EACH_SLOT(slot, gate) {
//		struct channel_write write;
//		struct mine *payload = channel_begin(&write, slot, sizeof(*payload));
//		if (!payload)
//			continue;
//		payload->size = size;
//		channel_end(&write, MINE, id, ticks, sizeof(*payload));
//	}
#pragma once

#include <stddef.h>

#include "base/channel_layout.h"

#ifndef CHANNEL_PAGE_VISIBILITY
#define CHANNEL_PAGE_VISIBILITY "hidden"
#endif

// The anchor is mapped over this, so that code elsewhere can test the gate with one load.
extern __attribute__((visibility(CHANNEL_PAGE_VISIBILITY))) union channel_page {
	struct channel_anchor anchor;
	char bytes[CHANNEL_PAGE_BYTES];
} wt_page_;

#pragma GCC visibility push(hidden)

// Lets recorders find this process, and joins those that want it from its first instruction. Call it once. Children of
// fork then get a channel of their own. If it fails, the gate stays 0.
void channel_open(enum channel_purpose kind);

// What a recording asked for, as text.
const char *channel_request(unsigned slot);

// Stores bytes that records can then name by their `id`, from any thread, for as long as the slot's epoch lasts.
// Returns 0 if there is no room.
uint32_t channel_define(unsigned slot, const void *bytes, size_t size_bytes);

// Counts a record that could not be written. channel_begin counts its own failures.
void channel_lose(unsigned slot);

// True if no more than `spare_chunks` are left. `*progress_out` changes whenever the recorder frees some,
// which it does unasked: a caller that would rather wait than lose a record can sleep while it does.
bool channel_is_full(unsigned slot, unsigned spare_chunks, uint64_t *progress_out);

// The rest of the interface is inline, below these.
enum {
	CHANNEL_SHARED_CHUNKS = 256, // threads can be preempted while they have one
	CHANNEL_LEVELS = 3 // a thread, a signal handler that interrupts its write, and one that interrupts that
};

struct channel_cursor {
	struct channel_chunk *chunk;
	uint64_t filled;
	uint32_t epoch;
	bool has_lost;
	bool is_lent; // it is a shared one, and a thread is writing through it
};

extern __thread struct channel_thread {
	unsigned level;
	uint32_t tid, tid_epoch; // known only to one that has shared a chunk in that epoch
	struct channel_cursor cursors[CHANNEL_LEVELS][CHANNEL_SLOTS];
} channel_thread __attribute__((tls_model("initial-exec")));

// The kernel zeroes this in a child, even one that was forked behind the C library's back.
extern union channel_own_page {
	bool is_ours;
	char bytes[CHANNEL_PAGE_BYTES];
} channel_own;

uint32_t channel_reopen(void);
uint64_t channel_boottime_ns(void);
// The cursor to write through: this one with a new chunk, a shared one, or NULL.
struct channel_cursor *channel_renew(struct channel_cursor *cursor, unsigned slot, uint32_t most_bytes);
void channel_end_shared(struct channel_cursor *cursor, struct channel_record *record);

#pragma GCC visibility pop

// 0 if nobody listens. Any change in who does gives it a new value.
static inline uint32_t channel_gate(void)
{
	uint32_t gate = __atomic_load_n(&wt_page_.anchor.gate, __ATOMIC_ACQUIRE);
	return __builtin_expect(gate && !channel_own.is_ours, 0) ? channel_reopen() : gate;
}

#define CHANNEL_EACH_SLOT(slot, bits) \
	for (unsigned left_ = (bits)&CHANNEL_SLOT_BITS, slot; left_ && ((slot) = __builtin_ctz(left_), 1); \
	     left_ &= left_ - 1)

// Changes when another recording takes the slot, and in a child: ids from channel_define are then void. Never 0.
static inline uint32_t channel_epoch(unsigned slot)
{
	return __atomic_load_n(&wt_page_.anchor.slots[slot].epoch, __ATOMIC_RELAXED);
}

// The time, for channel_end. Call it only after a gate that was not 0.
static inline uint64_t channel_ticks(void)
{
	return __builtin_expect(wt_page_.anchor.clock == CHANNEL_CYCLES, 1) ? channel_cycles() : channel_boottime_ns();
}

// Slower, but never earlier than what another thread did that this one has seen.
static inline uint64_t channel_ticks_in_order(void)
{
	return wt_page_.anchor.clock == CHANNEL_CYCLES ? channel_cycles_in_order() : channel_boottime_ns();
}

struct channel_write {
	struct channel_cursor *cursor;
	struct channel_record *record;
	unsigned level;
};

// Whether this thread's next record fits in the chunk that it has. Only if not can the channel be full.
static inline bool channel_has_room(const struct channel_cursor *cursor, unsigned slot, uint32_t payload_bytes)
{
	return cursor->epoch == channel_epoch(slot) && (uint32_t)cursor->filled + channel_record_bytes(payload_bytes) <=
	                                                       CHANNEL_CHUNK_BYTES - sizeof(struct channel_chunk);
}

// Room for a payload of up to `most_bytes`, at most CHANNEL_MOST_PAYLOAD_BYTES, at a multiple of 8. Unless it is NULL,
// channel_end must follow.
static inline void *channel_begin(struct channel_write *write, unsigned slot, uint32_t most_bytes)
{
	unsigned level = write->level = channel_thread.level;
	if (__builtin_expect(level >= CHANNEL_LEVELS, 0)) {
		channel_lose(slot);
		return NULL;
	}
	channel_thread.level = level + 1;
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	struct channel_cursor *cursor = &channel_thread.cursors[level][slot];
	uint32_t owner = __atomic_load_n(&wt_page_.anchor.slots[slot].owner, __ATOMIC_RELAXED);
	bool is_usable =
	        owner != CHANNEL_FREE && owner < CHANNEL_OWNER_DIED && channel_has_room(cursor, slot, most_bytes);
	if (__builtin_expect(!is_usable, 0) && !(cursor = channel_renew(cursor, slot, most_bytes))) {
		channel_thread.level = level;
		return NULL;
	}
	write->cursor = cursor;
	write->record = (struct channel_record *)(cursor->chunk->records + (uint32_t)cursor->filled);
	return write->record + 1;
}

// Publishes the record. A thread's records are read in the order of these calls, so their `ticks` should not go back.
static inline void channel_end(const struct channel_write *write, uint16_t type, uint32_t id, uint64_t ticks,
                               uint32_t payload_bytes)
{
	struct channel_cursor *cursor = write->cursor;
	*write->record = (struct channel_record){(uint16_t)payload_bytes, type, id, ticks};
	cursor->filled += (1ULL << 32) + channel_record_bytes(payload_bytes);
	if (__builtin_expect(cursor->is_lent, 0))
		channel_end_shared(cursor, write->record);
	else
		__atomic_store_n(&cursor->chunk->filled, cursor->filled, __ATOMIC_RELEASE);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	channel_thread.level = write->level;
}
