// Taking room in a channel that is open.
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/scope.h"
#include "channel_private.h"

enum {
	LOSSES_BETWEEN_CHECKS = 4096
};

__thread struct channel_thread channel_thread;

static void *segments[CHANNEL_SLOTS][CHANNEL_SEGMENTS];
static struct {
	_Alignas(64) struct channel_cursor cursor;
} shared[CHANNEL_SLOTS][CHANNEL_SHARED_CHUNKS];
static bool has_shared;

// With no descriptor, the way to the rest of the file is to map its first page again, longer.
static void *map_segment(unsigned slot, unsigned segment)
{
	size_t offset = channel_area_offset(slot) + (size_t)segment * CHANNEL_SEGMENT_BYTES;
	// The copy would be locked too, and so filled.
	munlock(&wt_page_, sizeof(wt_page_));
	char *whole = mremap(&wt_page_, 0, offset + CHANNEL_SEGMENT_BYTES, MREMAP_MAYMOVE);
	if (whole == MAP_FAILED)
		return NULL;
	munmap(whole, offset);
	void *start = whole + offset, *aligned = channel_reserve(CHANNEL_SEGMENT_BYTES);
	if (aligned != MAP_FAILED && mremap(start, CHANNEL_SEGMENT_BYTES, CHANNEL_SEGMENT_BYTES,
	                                    MREMAP_MAYMOVE | MREMAP_FIXED, aligned) == aligned)
		start = aligned;
	madvise(start, CHANNEL_SEGMENT_BYTES, MADV_DONTDUMP);
	return start;
}

void *channel_segment(unsigned slot, unsigned segment)
{
	void *known = __atomic_load_n(&segments[slot][segment], __ATOMIC_ACQUIRE);
	if (known)
		return known;
	int saved = errno;
	void *mapped = map_segment(slot, segment);
	if (mapped && !__atomic_compare_exchange_n(&segments[slot][segment], &known, mapped, false, __ATOMIC_ACQ_REL,
	                                           __ATOMIC_ACQUIRE))
		munmap(mapped, CHANNEL_SEGMENT_BYTES);
	errno = saved;
	return known ? known : mapped;
}

void channel_drop_segments(void)
{
	// A signal handler that forks may return to the middle of a write, which then needs somewhere harmless to go.
	bool is_writing = channel_thread.level;
	for (unsigned slot = 0; slot < CHANNEL_SLOTS; slot++) {
		for (void **segment = segments[slot]; segment < segments[slot] + CHANNEL_SEGMENTS; segment++) {
			if (*segment && is_writing)
				(void)mmap(*segment, CHANNEL_SEGMENT_BYTES, PROT_READ | PROT_WRITE,
				           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
			else if (*segment)
				munmap(*segment, CHANNEL_SEGMENT_BYTES);
			*segment = NULL;
		}
		// The threads that held them are gone.
		for (size_t i = 0; has_shared && i < CHANNEL_SHARED_CHUNKS; i++)
			shared[slot][i].cursor.is_lent = false;
	}
}

void channel_release(unsigned slot, uint32_t owner)
{
	struct channel_slot *place = &wt_page_.anchor.slots[slot];
	if (!channel_change_owner(place, owner, CHANNEL_CHANGING))
		return;
	channel_set_gate(&wt_page_.anchor, slot, false);
	for (unsigned segment = 0; segment < CHANNEL_SEGMENTS; segment++)
		if (segments[slot][segment])
			madvise(segments[slot][segment], CHANNEL_SEGMENT_BYTES, MADV_REMOVE);
	place->token = 0;
	__atomic_store_n(&place->owner, CHANNEL_FREE, __ATOMIC_RELEASE);
}

// The kernel reports the death only of a recorder that has seen this channel. For another it takes system calls to ask.
static bool is_heard(unsigned slot, bool may_ask)
{
	const struct channel_slot *place = &wt_page_.anchor.slots[slot];
	uint32_t owner = __atomic_load_n(&place->owner, __ATOMIC_ACQUIRE);
	int saved = errno;
	bool is_gone = owner >= CHANNEL_OWNER_DIED ||
	               (owner == CHANNEL_OFFERED && may_ask && !channel_offer_stands(place->token));
	if (is_gone)
		channel_release(slot, owner);
	errno = saved;
	return !is_gone && owner != CHANNEL_FREE && owner != CHANNEL_CHANGING;
}

const char *channel_request(unsigned slot)
{
	const struct channel_control *control = channel_segment(slot, 0);
	return control ? control->request : "";
}

uint32_t channel_define(unsigned slot, const void *bytes, size_t size_bytes)
{
	struct channel_control *control = channel_segment(slot, 0);
	if (!control || size_bytes > CHANNEL_MOST_PAYLOAD_BYTES)
		return 0;
	uint64_t room = sizeof(struct channel_definition) + ((size_bytes + 7) & ~7ULL), offset;
	do
		offset = sizeof(*control) + __atomic_fetch_add(&control->defined_bytes, room, __ATOMIC_RELAXED);
	while (offset % CHANNEL_SEGMENT_BYTES + room > CHANNEL_SEGMENT_BYTES);
	char *segment =
	        offset < CHANNEL_DICTIONARY_BYTES ? channel_segment(slot, offset / CHANNEL_SEGMENT_BYTES) : NULL;
	if (!segment)
		return 0;
	struct channel_definition *definition = (void *)(segment + offset % CHANNEL_SEGMENT_BYTES);
	definition->size_bytes = size_bytes;
	memcpy(definition->bytes, bytes, size_bytes);
	return offset / 8;
}

void channel_lose(unsigned slot)
{
	struct channel_control *control = channel_segment(slot, 0);
	if (!control)
		return;
	uint64_t ticks = channel_ticks(), none = 0;
	if (!__atomic_load_n(&control->lost_first_ticks, __ATOMIC_RELAXED))
		__atomic_compare_exchange_n(&control->lost_first_ticks, &none, ticks, false, __ATOMIC_RELAXED,
		                            __ATOMIC_RELAXED);
	__atomic_store_n(&control->lost_last_ticks, ticks, __ATOMIC_RELAXED);
	is_heard(slot, __atomic_add_fetch(&control->lost_count, 1, __ATOMIC_RELEASE) % LOSSES_BETWEEN_CHECKS == 0);
}

bool channel_is_full(unsigned slot, unsigned spare_chunks, uint64_t *progress_out)
{
	struct channel_control *control = channel_segment(slot, 0);
	if (!control || !is_heard(slot, false))
		return false;
	*progress_out = __atomic_load_n(&control->freed_count, __ATOMIC_ACQUIRE);
	return __atomic_load_n(&control->chunk_count, __ATOMIC_RELAXED) - *progress_out + spare_chunks >=
	       CHANNEL_CHUNKS;
}

// The first that is free, since that one is in memory already, and perhaps in the cache.
static struct channel_chunk *take_chunk(struct channel_control *control, unsigned slot)
{
	for (unsigned word = 0; word < CHANNEL_POOL_SEGMENTS; word++) {
		uint64_t taken = __atomic_load_n(&control->taken[word], __ATOMIC_RELAXED);
		while (~taken) {
			char *segment = channel_segment(slot, CHANNEL_DICTIONARY_SEGMENTS + word);
			unsigned bit = __builtin_ctzll(~taken);
			if (!segment)
				return NULL;
			if (__atomic_compare_exchange_n(&control->taken[word], &taken, taken | 1ULL << bit, false,
			                                __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
				return (struct channel_chunk *)(segment + (size_t)bit * CHANNEL_CHUNK_BYTES);
		}
	}
	return NULL;
}

static bool replace_chunk(struct channel_cursor *cursor, unsigned slot, uint32_t tid)
{
	uint32_t epoch = channel_epoch(slot);
	bool had_chunk = cursor->epoch == epoch;
	struct channel_control *control = channel_segment(slot, 0);
	if (!control || !is_heard(slot, had_chunk))
		return false;
	if (had_chunk)
		__atomic_store_n(&cursor->chunk->state, CHUNK_CLOSED, __ATOMIC_RELEASE);
	cursor->epoch = 0;
	uint64_t progress;
	struct channel_chunk *chunk = channel_is_full(slot, 0, &progress) ? NULL : take_chunk(control, slot);
	if (!chunk) {
		cursor->has_lost = true;
		channel_lose(slot);
		return false;
	}
	chunk->filled = cursor->filled = 0;
	chunk->sequence = __atomic_fetch_add(&control->chunk_count, 1, __ATOMIC_RELAXED);
	chunk->tid = tid;
	chunk->follows_loss = EXCHANGE(cursor->has_lost, false);
	__atomic_store_n(&chunk->state, CHUNK_OPEN, __ATOMIC_RELEASE);
	cursor->chunk = chunk;
	cursor->epoch = epoch;
	return true;
}

// NULL if all are lent. Threads on one CPU seldom write at once.
static struct channel_cursor *borrow_cursor(unsigned slot)
{
	int saved = errno;
	unsigned first = sched_getcpu();
	errno = saved;
	if (!__atomic_load_n(&has_shared, __ATOMIC_RELAXED))
		__atomic_store_n(&has_shared, true, __ATOMIC_RELAXED);
	for (unsigned i = 0; i < CHANNEL_SHARED_CHUNKS; i++) {
		struct channel_cursor *cursor = &shared[slot][(first + i) % CHANNEL_SHARED_CHUNKS].cursor;
		if (!__atomic_load_n(&cursor->is_lent, __ATOMIC_RELAXED) &&
		    !__atomic_exchange_n(&cursor->is_lent, true, __ATOMIC_ACQUIRE))
			return cursor;
	}
	return NULL;
}

static bool begin_shared(struct channel_cursor *cursor, struct channel_cursor *own, unsigned slot, uint32_t most_bytes)
{
	if (!channel_has_room(cursor, slot, sizeof(struct channel_record) + most_bytes) &&
	    !replace_chunk(cursor, slot, 0)) {
		own->has_lost = true;
		__atomic_store_n(&cursor->is_lent, false, __ATOMIC_RELEASE);
		return false;
	}
	if (channel_thread.tid_epoch != cursor->epoch) {
		channel_thread.tid = gettid();
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		channel_thread.tid_epoch = cursor->epoch;
	}
	*(struct channel_record *)(cursor->chunk->records + (uint32_t)cursor->filled) = (struct channel_record){
	        .type = CHANNEL_AUTHOR,
	        .id = channel_thread.tid | (EXCHANGE(own->has_lost, false) ? CHANNEL_AUTHOR_HAS_LOST : 0)};
	cursor->filled += sizeof(struct channel_record);
	return true;
}

struct channel_cursor *channel_renew(struct channel_cursor *cursor, unsigned slot, uint32_t most_bytes)
{
	uint64_t progress;
	bool is_crowded = cursor->epoch != channel_epoch(slot) &&
	                  channel_is_full(slot, CHANNEL_CHUNKS - CHANNEL_UNSHARED_CHUNKS, &progress);
	struct channel_cursor *borrowed = is_crowded ? borrow_cursor(slot) : NULL;
	if (borrowed)
		return begin_shared(borrowed, cursor, slot, most_bytes) ? borrowed : NULL;
	return replace_chunk(cursor, slot, gettid()) ? cursor : NULL;
}

// The time is read again, since a chunk must be in order and another thread may have written since the caller read it.
void channel_end_shared(struct channel_cursor *cursor, struct channel_record *record)
{
	record[-1].ticks = record->ticks = channel_ticks_in_order();
	__atomic_store_n(&cursor->chunk->filled, cursor->filled, __ATOMIC_RELEASE);
	__atomic_store_n(&cursor->is_lent, false, __ATOMIC_RELEASE);
}

uint64_t channel_boottime_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_BOOTTIME, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec - channel_clock_offset_ns();
}
