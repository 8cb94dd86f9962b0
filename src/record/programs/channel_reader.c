#include "record/programs/channel_reader.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

enum {
	ROOM_BYTES = CHANNEL_CHUNK_BYTES - sizeof(struct channel_chunk),
	MOST_RECORDS = ROOM_BYTES / sizeof(struct channel_record)
};

static char *pool_of(const struct channel_reader *reader)
{
	return (char *)reader->control + CHANNEL_DICTIONARY_BYTES;
}

static void find_new_runs(struct channel_reader *reader)
{
	for (size_t word = 0; word < CHANNEL_POOL_SEGMENTS; word++) {
		for (uint64_t left = LOAD(reader->control->taken[word]) & ~reader->known[word]; left;
		     left &= left - 1) {
			size_t index = word * CHANNEL_SEGMENT_CHUNKS + __builtin_ctzll(left);
			struct channel_chunk *chunk = (void *)(pool_of(reader) + index * CHANNEL_CHUNK_BYTES);
			reader->pool_reach = MAX(reader->pool_reach, index + 1);
			if (LOAD(chunk->state) == CHUNK_UNUSED)
				continue;
			reader->known[word] |= left & -left;
			vec_push(&reader->runs, (struct channel_run){.reader = reader,
			                                             .chunk = chunk,
			                                             .sequence = LOAD(chunk->sequence),
			                                             .own_tid = LOAD(chunk->tid),
			                                             .follows_loss = LOAD(chunk->follows_loss)});
		}
	}
}

void channel_reader_refresh(struct channel_reader *reader)
{
	// First, so that a thread's new chunk is never read ahead of the end of its last.
	find_new_runs(reader);
	size_t kept = 0;
	VEC_FOR(run, &reader->runs) {
		if (!run->chunk)
			continue;
		if (!run->is_closed) {
			run->is_closed = LOAD(run->chunk->state) != CHUNK_OPEN;
			uint64_t filled = LOAD(run->chunk->filled);
			run->end = MAX(run->end, MIN((uint32_t)filled & ~7U, (uint32_t)ROOM_BYTES));
			run->count = MIN(filled >> 32, (uint64_t)MOST_RECORDS);
		}
		reader->runs.items[kept++] = *run;
	}
	reader->runs.count = kept;
}

void channel_reader_cleanup(struct channel_reader *reader)
{
	vec_free(&reader->runs);
}

static void give_back(struct channel_run *run)
{
	struct channel_reader *reader = run->reader;
	size_t index = ((char *)run->chunk - pool_of(reader)) / CHANNEL_CHUNK_BYTES;
	uint64_t others = ~(1ULL << index % CHANNEL_SEGMENT_CHUNKS);
	__atomic_store_n(&MOVE(run->chunk)->state, CHUNK_UNUSED, __ATOMIC_RELAXED);
	reader->known[index / CHANNEL_SEGMENT_CHUNKS] &= others;
	__atomic_and_fetch(&reader->control->taken[index / CHANNEL_SEGMENT_CHUNKS], others, __ATOMIC_RELEASE);
	__atomic_add_fetch(&reader->control->freed_count, 1, __ATOMIC_RELEASE);
}

static uint32_t skip_run(struct channel_run *run)
{
	if (run->at == run->end)
		return 0;
	uint32_t count = run->count > run->read_count ? run->count - run->read_count : 1;
	run->at = run->end;
	run->read_count += count;
	run->follows_loss = true;
	return count;
}

bool channel_run_peek(struct channel_run *run)
{
	if (channel_run_load(run))
		return true;
	run->reader->spoilt_count += skip_run(run);
	if (run->is_closed && run->chunk)
		give_back(run);
	return false;
}

void channel_run_take_author(struct channel_run *run)
{
	run->at += channel_record_bytes(run->head.payload_bytes);
	run->is_shared = true;
	run->follows_loss |= !!(run->head.id & CHANNEL_AUTHOR_HAS_LOST);
	run->own_tid = run->head.id & ~CHANNEL_AUTHOR_HAS_LOST;
	run->tid = 0;
}

void channel_run_close(struct channel_run *run)
{
	run->is_closed = true;
	if (run->at == run->end && run->chunk)
		give_back(run);
}

uint64_t channel_reader_backlog_bytes(const struct channel_reader *reader)
{
	uint64_t bytes = 0;
	VEC_FOR(run, &reader->runs)
		bytes += run->end - run->at;
	return bytes;
}

uint64_t channel_reader_skip(struct channel_reader *reader)
{
	uint64_t count = 0;
	VEC_FOR(run, &reader->runs) {
		count += skip_run(run);
		channel_run_peek(run);
	}
	return count;
}

struct channel_loss channel_reader_take_loss(struct channel_reader *reader)
{
	uint64_t total = LOAD(reader->control->lost_count), count = total - EXCHANGE(reader->lost_count, total);
	if (!count)
		return (struct channel_loss){0};
	uint64_t first = __atomic_exchange_n(&reader->control->lost_first_ticks, 0, __ATOMIC_ACQ_REL);
	uint64_t last = LOAD(reader->control->lost_last_ticks);
	// More than this cannot be true, and would overflow the trace's totals.
	return (struct channel_loss){count > UINT32_MAX ? 1 : count, first ? first : last, last};
}

bool channel_reader_definition(struct channel_reader *reader, uint32_t id, void *room, struct cursor *bytes_out)
{
	uint64_t offset = (uint64_t)id * 8, start = offset + sizeof(struct channel_definition);
	if (offset < sizeof(struct channel_control) || start > CHANNEL_DICTIONARY_BYTES)
		return false;
	const struct channel_definition *definition = (const void *)((const char *)reader->control + offset);
	reader->dictionary_reach = MAX(reader->dictionary_reach, start / CHANNEL_CHUNK_BYTES + 1);
	uint64_t size_bytes = LOAD(definition->size_bytes);
	if (size_bytes > CHANNEL_MOST_PAYLOAD_BYTES || size_bytes > CHANNEL_DICTIONARY_BYTES - start)
		return false;
	*bytes_out = cursor_over(memcpy(room, definition->bytes, size_bytes), size_bytes);
	return true;
}
