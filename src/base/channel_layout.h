// The memory that a program shares with its recorders, and how they find each other (docs/sdk.md). The program's half
// is sdk/channel.h, and the recorder's is record/programs/transport.h.
//
// It is one sealed, sparse memfd: a page of anchor, then an area for each recording that may listen at once. An area
// holds a dictionary, which only grows, and a pool of chunks. A thread fills one chunk at a time, so each chunk is a
// run of records in time order, and memory is touched only as far as the recorder falls behind. Once half of the pool
// is taken, further threads take turns at a few shared chunks, so that a program can have any number.
//
// Programs outlive versions of the recorder: a change in what they write needs a new CHANNEL_MAGIC.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#define CHANNEL_MAGIC 0x316e616863747721ULL
#define CHANNEL_FILE_NAME "wholetrace-channel"

// Each recording puts a `struct channel_offer` here, which it keeps locked, and a socket that takes memfds. The file's
// name is its token in hex, and the socket's has CHANNEL_SOCKET_SUFFIX after that.
#define CHANNEL_FOLDER "/run/wholetrace-programs"
#define CHANNEL_SOCKET_SUFFIX ".socket"

enum channel_purpose {
	CHANNEL_PROVIDERS,
	CHANNEL_HEAP,
	CHANNEL_KINDS
};

enum channel_clock {
	CHANNEL_BOOTTIME, // nanoseconds, outside any time namespace
	CHANNEL_CYCLES    // the processor's counter, where the kernel keeps time by it
};

enum {
	CHANNEL_SLOTS = 4,
	CHANNEL_SLOT_BITS = (1 << CHANNEL_SLOTS) - 1,
	CHANNEL_PAGE_BYTES = 4096,
	CHANNEL_HUGE_BYTES = 2 << 20, // areas start at multiples of this, in the file and in memory
	CHANNEL_CHUNK_BYTES = 64 << 10,
	CHANNEL_SEGMENT_CHUNKS = 64,
	CHANNEL_SEGMENT_BYTES = CHANNEL_SEGMENT_CHUNKS * CHANNEL_CHUNK_BYTES, // the program maps this much at a time
	CHANNEL_DICTIONARY_SEGMENTS = 16,
	CHANNEL_POOL_SEGMENTS = 64,
	CHANNEL_SEGMENTS = CHANNEL_DICTIONARY_SEGMENTS + CHANNEL_POOL_SEGMENTS,
	CHANNEL_CHUNKS = CHANNEL_POOL_SEGMENTS * CHANNEL_SEGMENT_CHUNKS,
	CHANNEL_UNSHARED_CHUNKS = CHANNEL_CHUNKS / 2,
	CHANNEL_DICTIONARY_BYTES = CHANNEL_DICTIONARY_SEGMENTS * CHANNEL_SEGMENT_BYTES,
	CHANNEL_AREA_BYTES = CHANNEL_SEGMENTS * CHANNEL_SEGMENT_BYTES,
	CHANNEL_FILE_BYTES = CHANNEL_HUGE_BYTES + CHANNEL_SLOTS * CHANNEL_AREA_BYTES,
	CHANNEL_MOST_PAYLOAD_BYTES = 32 << 10, // of a record or a definition
	CHANNEL_REQUEST_BYTES = 16 << 10,
};

// A slot's owner is one of these, or the id of a recorder's thread. It is a robust futex, so the kernel says when that
// thread dies.
enum {
	CHANNEL_FREE = 0,
	CHANNEL_CHANGING = 0x3ffffffe,
	CHANNEL_OFFERED = 0x3fffffff, // the program has taken up an offer, and the recorder has yet to see that
	CHANNEL_OWNER_DIED = 0x40000000,
};

struct channel_slot {
	uint32_t owner;
	uint32_t epoch; // never the same for two recordings
	uint64_t token; // of the recording
};

struct channel_anchor {
	uint32_t gate; // 0 if nobody listens; else a bit for each slot in use, under a number that each change replaces
	uint32_t clock;
	struct channel_slot slots[CHANNEL_SLOTS];
	uint64_t magic; // stored last
	uint32_t kind;
	uint32_t pid; // in its own namespace
	uint32_t changes;
	// For each slot: a child of fork sets it if it cannot take up the offer itself, and the recorder clears it.
	uint32_t has_unheard_child[CHANNEL_SLOTS];
};

// The start of an area, and so of its dictionary.
struct channel_control {
	uint64_t taken[CHANNEL_POOL_SEGMENTS]; // a bit for each chunk: the program sets it, the recorder clears it
	uint64_t chunk_count;                  // ever taken
	uint64_t freed_count;
	uint64_t lost_count;
	uint64_t lost_first_ticks, lost_last_ticks; // the recorder zeroes the first
	uint64_t defined_bytes;
	char request[CHANNEL_REQUEST_BYTES];
};

// Its id is its offset in the area, over 8.
struct channel_definition {
	uint64_t size_bytes;
	uint8_t bytes[];
};

enum channel_chunk_state {
	CHUNK_UNUSED,
	CHUNK_OPEN,
	CHUNK_CLOSED
};

struct channel_chunk {
	uint64_t filled; // records << 32 | their bytes; storing it publishes them
	uint64_t sequence;
	uint32_t state;
	uint32_t tid;          // in the program's namespace
	uint32_t follows_loss; // the thread dropped records just before these
	__attribute__((aligned(64))) uint8_t records[];
};

// Each starts at a multiple of 8, and its payload follows.
struct channel_record {
	uint16_t payload_bytes;
	uint16_t type; // this and `id` mean what the channel's kind says
	uint32_t id;
	uint64_t ticks;
};

// In a shared chunk, one of this type stands before each record, and is not counted. Its `id` is the thread's.
enum {
	CHANNEL_AUTHOR = 0xfffe,
	CHANNEL_AUTHOR_HAS_LOST = 1 << 30 // in the id, for `follows_loss`
};

// The request follows it in the file.
struct channel_offer {
	uint64_t magic;
	uint64_t token;
	uint32_t kind, clock;
};

static inline size_t channel_area_offset(unsigned slot)
{
	return CHANNEL_HUGE_BYTES + (size_t)slot * CHANNEL_AREA_BYTES;
}

// Unused addresses at which huge pages can be mapped; MAP_FAILED if there are none.
static inline void *channel_reserve(size_t size_bytes)
{
	char *start = mmap(NULL, size_bytes + CHANNEL_HUGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (start == MAP_FAILED)
		return start;
	size_t skipped = -(uintptr_t)start % CHANNEL_HUGE_BYTES;
	munmap(start, skipped);
	munmap(start + skipped + size_bytes, CHANNEL_HUGE_BYTES - skipped);
	return start + skipped;
}

static inline uint32_t channel_record_bytes(uint32_t payload_bytes)
{
	return (uint32_t)sizeof(struct channel_record) + ((payload_bytes + 7) & ~7U);
}

static inline uint64_t channel_cycles(void)
{
	return __builtin_ia32_rdtsc();
}

// The same, read only once all earlier instructions are done.
static inline uint64_t channel_cycles_in_order(void)
{
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
}

static inline uint32_t channel_next_change(struct channel_anchor *anchor)
{
	return __atomic_add_fetch(&anchor->changes, 1, __ATOMIC_SEQ_CST);
}

// Gives up in the end, since a program could keep a recorder here for ever.
static inline void channel_set_gate(struct channel_anchor *anchor, unsigned slot, bool is_on)
{
	uint32_t gate = __atomic_load_n(&anchor->gate, __ATOMIC_ACQUIRE);
	for (int tries = 0; tries < 100; tries++) {
		uint32_t bits = (gate & CHANNEL_SLOT_BITS & ~(1U << slot)) | (uint32_t)is_on << slot;
		uint32_t next = bits ? channel_next_change(anchor) << CHANNEL_SLOTS | bits : 0;
		if (__atomic_compare_exchange_n(&anchor->gate, &gate, next, false, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE))
			return;
	}
}

static inline bool channel_change_owner(struct channel_slot *slot, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&slot->owner, &from, to, false, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
}
