// Reads one recording's area of a channel (base/channel_layout.h). The program can change any byte at any moment, so
// each is read once and checked, and how far reading has come is kept here.
#pragma once

#include "base/channel_layout.h"
#include "base/cursor.h"
#include "base/vec.h"

// A chunk that is being read.
struct channel_run {
	struct channel_reader *reader;
	struct channel_chunk *chunk; // NULL once it has been given back
	uint32_t at, end;            // offsets in its records
	uint32_t read_count, count;
	uint64_t sequence;
	uint32_t own_tid;
	bool is_closed, follows_loss;
	bool is_shared;             // `own_tid` is only that of the next record
	struct channel_record head; // of the next record, after channel_run_peek
	uint32_t tid;               // the caller's; 0 at first
};

struct channel_reader {
	struct channel_control *control;
	uint64_t known[CHANNEL_POOL_SEGMENTS]; // a bit for each chunk that has a run
	VEC(struct channel_run) runs;
	uint32_t pool_reach, dictionary_reach; // how far into each reading has gone, in chunks
	size_t paged_until;                    // the offset in the pool up to which channel_pager has come
	uint64_t lost_count;                   // as the program last told it
	uint64_t spoilt_count;                 // of records that could not be read; the caller may reset it
};

// Looks for what is new. Runs move, and all that they offer was written before this returns.
void channel_reader_refresh(struct channel_reader *reader);
void channel_reader_cleanup(struct channel_reader *reader);

// What is known to be waiting.
uint64_t channel_reader_backlog_bytes(const struct channel_reader *reader);

// Passes over all of that, and returns about how many records it was: exactly, if the program is honest.
uint64_t channel_reader_skip(struct channel_reader *reader);

struct channel_loss {
	uint64_t count;
	uint64_t first_ticks, last_ticks;
};

// What the program has dropped since the last call.
struct channel_loss channel_reader_take_loss(struct channel_reader *reader);

// Each `room` has CHANNEL_MOST_PAYLOAD_BYTES.
bool channel_reader_definition(struct channel_reader *reader, uint32_t id, void *room, struct cursor *bytes_out);

// Loads `head`. False if there is no sound record for now.
static inline bool channel_run_load(struct channel_run *run)
{
	if (run->end - run->at < sizeof(run->head))
		return false;
	const volatile uint64_t *record = (const void *)(run->chunk->records + run->at);
	uint64_t first = record[0];
	__builtin_prefetch((const char *)record + 512);
	memcpy(&run->head, &first, sizeof(first));
	run->head.ticks = record[1];
	return run->head.payload_bytes <= CHANNEL_MOST_PAYLOAD_BYTES &&
	       channel_record_bytes(run->head.payload_bytes) <= run->end - run->at;
}

// The same; but then what is unsound is counted and skipped, and a chunk that is done with is given back.
bool channel_run_peek(struct channel_run *run);

// Copies that record's payload, and steps over it. Most are a few words, which their reader would have to wait for if
// they were copied in larger pieces.
static inline struct cursor channel_run_take(struct channel_run *run, void *room)
{
	size_t size_bytes = run->head.payload_bytes;
	const volatile uint64_t *words = (const void *)(run->chunk->records + run->at + sizeof(run->head));
	for (size_t i = 0; i * sizeof(*words) < size_bytes; i++)
		((uint64_t *)room)[i] = words[i];
	run->at += channel_record_bytes(size_bytes);
	run->read_count++;
	return cursor_over(room, size_bytes);
}

// Equal for records that differ only in their times and payloads.
static inline uint64_t channel_likeness(const struct channel_record *record)
{
	uint64_t word;
	memcpy(&word, record, sizeof(word));
	return word;
}

// Steps over a CHANNEL_AUTHOR, which becomes the run's.
void channel_run_take_author(struct channel_run *run);

// For a chunk whose thread has ended.
void channel_run_close(struct channel_run *run);
