// Where a recording's bytes go (docs/ring.md): one file, or segments that are each a whole trace, in memory, in a
// circular file or in files of their own. The session's thread calls.
#pragma once

#include <stdatomic.h>

#include "record/recorder.h"
#include "trace/circle.h"
#include "trace/writer.h"

enum storage_kind {
	STORAGE_FILE,
	STORAGE_RING,
	STORAGE_CIRCULAR,
	STORAGE_ROTATING
};

struct segment {
	struct storage *storage;
	struct trace_writer *writer; // NULL once it is all written
	int fd;                      // -1 in a circular file
	struct circle_part part;
	int64_t start_ns;
	uint64_t size_bytes;                   // once it is all written
	uint64_t opening_rows, opening_weight; // of what it says existed at its start
};

struct storage {
	enum storage_kind kind;
	uint64_t limit_bytes; // 0 if there is none
	int fd;               // of a circular file
	bool is_stream;       // a pipe or device
	struct circle *circle;
	VEC(struct segment *) segments; // the oldest first
	uint64_t segment_count;         // so far
	uint64_t closed_events, closed_bytes;
	atomic_int_least64_t room_bytes; // that may still be taken from the disk
	bool (*next_file)(void *context, int *fd_out, struct error *err);
	void *context;
};

// Begins the first segment, and waits for its header.
bool storage_open(struct storage *storage, const struct record_options *options, int fd, struct error *err);

static inline struct segment *storage_current(const struct storage *storage)
{
	return storage->segments.items[storage->segments.count - 1];
}

// `ending_bytes` is about what it takes to end the current segment, and `memory_bytes` what its ids take in memory.
bool storage_wants_segment(const struct storage *storage, int64_t now_ns, uint64_t ending_bytes, uint64_t memory_bytes);

// Near the limit of a rotating file, has its rows written, so that its size is known and not guessed.
void storage_measure(struct storage *storage, uint64_t ending_bytes);

// The current segment is about to outgrow its share.
bool storage_is_overdue(const struct storage *storage, uint64_t ending_bytes);

enum recorder_end storage_end(const struct storage *storage, uint64_t ending_bytes);

// The segment before it stays open.
bool storage_add_segment(struct storage *storage, int64_t start_ns, struct error *err);

// The current segment has now said what existed at its start.
void storage_note_opening(struct storage *storage);

// Closes the earlier segments, but for one whose writer is `in_use`, and drops those that no longer fit.
bool storage_tend(struct storage *storage, const struct trace_writer *in_use, struct error *err);
bool storage_has_closed_earlier(const struct storage *storage);

// Closes every segment, and waits.
bool storage_finish(struct storage *storage, struct error *err);

// Fills in the events, the sizes, the time held and the count of files.
void storage_progress(const struct storage *storage, struct recorder_progress *progress);

void storage_cleanup(struct storage *storage);
