#include "record/output/storage.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "base/pipe.h"
#include "base/units.h"

#define MEASURING_PATIENCE_NS (50 * NS_PER_MS)

enum {
	SEGMENTS_IN_A_RING = 8,
	LEAST_SEGMENTS_IN_A_CIRCLE = 3, // so that none overwrites its own beginning
	// Beyond these, a new segment begins sooner than its size calls for.
	MOST_RING_ID_BYTES = 32 << 20,
	MOST_ROTATING_ID_BYTES = 256 << 20,
	MOST_SPARE_DISK_BYTES = 256 << 20,
};

// On the writer's thread, since a file server may be slow to say. Some of the disk is left to others.
static void measure_room(struct storage *storage, int fd, size_t written_bytes)
{
	struct stat status;
	struct statvfs disk;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || fstatvfs(fd, &disk) || !disk.f_blocks)
		return;
	uint64_t spare_bytes = MIN(disk.f_blocks * disk.f_frsize / 50, MOST_SPARE_DISK_BYTES) + 2 * written_bytes;
	storage->room_bytes = (int64_t)(disk.f_bavail * disk.f_frsize - spare_bytes);
}

static bool write_to_disk(void *context, const void *bytes, size_t size)
{
	struct segment *segment = context;
	struct storage *storage = segment->storage;
	if (!(storage->circle ? circle_write(&segment->part, bytes, size) : file_write(segment->fd, bytes, size)))
		return false;
	measure_room(storage, storage->circle ? storage->fd : segment->fd, size);
	return true;
}

static bool write_to_stream(void *context, const void *bytes, size_t size)
{
	const struct segment *segment = context;
	return pipe_write(segment->fd, bytes, size);
}

static bool add_segment(struct storage *storage, int fd, int64_t start_ns, struct error *err)
{
	SCOPED(fd)
	int own_fd = storage->kind == STORAGE_RING ? memfd_create("ring", MFD_CLOEXEC)
	             : storage->circle             ? -1
	                                           : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (own_fd < 0 && !storage->circle)
		return fail_os(err, "beginning the trace");
	SCOPED(mem) struct segment *segment = mem_alloc(sizeof(*segment));
	*segment = (struct segment){storage, NULL, own_fd, {storage->circle, storage->segment_count}, start_ns};
	struct trace_writer_options options = {
	        .fd = own_fd,
	        .write = storage->kind == STORAGE_RING ? NULL
	                 : storage->is_stream          ? write_to_stream
	                                               : write_to_disk,
	        .context = segment,
	        .origin_ns = start_ns,
	        .most_bytes = storage->kind == STORAGE_FILE ? storage->limit_bytes
	                      : storage->circle             ? storage->limit_bytes / LEAST_SEGMENTS_IN_A_CIRCLE
	                                                    : 0,
	        .keeps_text = storage->kind != STORAGE_FILE,
	};
	if (!trace_writer_start(&options, &segment->writer, err))
		return false;
	own_fd = -1; // the segment has it
	vec_push(&storage->segments, MOVE(segment));
	storage->segment_count++;
	return true;
}

bool storage_open(struct storage *storage, const struct record_options *options, int fd, struct error *err)
{
	struct stat status;
	bool is_stream = !options->ring_bytes && !fstat(fd, &status) && !S_ISREG(status.st_mode);
	storage->kind = options->ring_bytes                   ? STORAGE_RING
	                : options->file_mode == FILE_CIRCULAR ? STORAGE_CIRCULAR
	                : options->file_mode == FILE_ROTATE   ? STORAGE_ROTATING
	                                                      : STORAGE_FILE;
	storage->limit_bytes = options->ring_bytes       ? options->ring_bytes
	                       : options->max_size_bytes ? options->max_size_bytes
	                       : is_stream               ? 0
	                                                 : DEFAULT_MAX_SIZE_BYTES;
	storage->room_bytes = INT64_MAX;
	storage->fd = fd;
	storage->is_stream = is_stream;
	if (is_stream && storage->kind == STORAGE_ROTATING)
		return fail(err, "a rotating recording needs files, and cannot go to a pipe or device");
	if ((storage->kind == STORAGE_CIRCULAR && !circle_create(fd, storage->limit_bytes, &storage->circle, err)) ||
	    !add_segment(storage, fd, 0, err))
		return false;
	const struct trace_writer *writer = storage_current(storage)->writer;
	while (!trace_writer_size_bytes(writer) && trace_writer_check(writer, err))
		usleep(100);
	return trace_writer_check(writer, err);
}

bool storage_add_segment(struct storage *storage, int64_t start_ns, struct error *err)
{
	int fd = -1;
	struct trace_writer_progress progress = trace_writer_progress(storage_current(storage)->writer);
	if (progress.is_full && progress.kept_rows < storage_current(storage)->opening_rows)
		return fail(err,
		            "the circular file is too small to say which processes exist: give a larger --max-size");
	return (storage->kind != STORAGE_ROTATING || storage->next_file(storage->context, &fd, err)) &&
	       add_segment(storage, fd, start_ns, err);
}

// In rough proportion to its size in the file, and known at once.
static uint64_t weight_of(const struct trace_writer *writer)
{
	return 8 * trace_writer_progress(writer).rows + trace_writer_string_bytes(writer);
}

void storage_note_opening(struct storage *storage)
{
	struct segment *segment = storage_current(storage);
	segment->opening_rows = trace_writer_progress(segment->writer).rows;
	segment->opening_weight = weight_of(segment->writer);
}

// What exists may by itself be too much for a small segment, and saying it again and again would record nothing.
static bool has_news(const struct segment *segment)
{
	return weight_of(segment->writer) >= 2 * segment->opening_weight;
}

static bool reaches_limit(const struct storage *storage, uint64_t ending_bytes)
{
	struct trace_writer_progress progress = trace_writer_progress(storage_current(storage)->writer);
	uint64_t reserve_bytes = MIN(ending_bytes + storage->limit_bytes / 16, storage->limit_bytes / 3);
	// A rotating file that ends early costs nothing, and has no other guard against growing too large.
	uint64_t bytes = storage->kind == STORAGE_ROTATING ? progress.cautious_bytes : progress.expected_bytes;
	return storage->limit_bytes && (progress.is_full || bytes + reserve_bytes >= storage->limit_bytes);
}

void storage_measure(struct storage *storage, uint64_t ending_bytes)
{
	struct trace_writer *writer = storage_current(storage)->writer;
	struct trace_writer_progress progress = trace_writer_progress(writer);
	if (storage->kind == STORAGE_ROTATING && progress.size_bytes < storage->limit_bytes &&
	    reaches_limit(storage, ending_bytes))
		trace_writer_catch_up(writer, MEASURING_PATIENCE_NS);
}

bool storage_is_overdue(const struct storage *storage, uint64_t ending_bytes)
{
	struct trace_writer_progress progress = trace_writer_progress(storage_current(storage)->writer);
	if (storage->kind == STORAGE_ROTATING)
		return progress.cautious_bytes + ending_bytes + storage->limit_bytes / 32 >= storage->limit_bytes;
	return storage->kind != STORAGE_FILE && progress.expected_bytes >= storage->limit_bytes / 5;
}

bool storage_wants_segment(const struct storage *storage, int64_t now_ns, uint64_t ending_bytes, uint64_t memory_bytes)
{
	const struct segment *segment = storage_current(storage);
	struct trace_writer_progress progress = trace_writer_progress(segment->writer);
	bool is_news = has_news(segment), is_old = now_ns - segment->start_ns >= NS_PER_S;
	if (storage->kind == STORAGE_FILE || !(is_news || is_old))
		return false;
	if (storage->kind == STORAGE_ROTATING)
		return storage->next_file &&
		       (reaches_limit(storage, ending_bytes) || memory_bytes > MOST_ROTATING_ID_BYTES);
	return progress.is_full ||
	       progress.expected_bytes >= storage->limit_bytes / (is_news ? SEGMENTS_IN_A_RING : 4) ||
	       (is_news && memory_bytes > MAX(MOST_RING_ID_BYTES, storage->limit_bytes / 16));
}

enum recorder_end storage_end(const struct storage *storage, uint64_t ending_bytes)
{
	const struct segment *segment = storage_current(storage);
	if (storage->kind == STORAGE_RING || !segment->writer)
		return END_NONE;
	if (!storage->circle && (storage->kind == STORAGE_FILE || !storage->next_file) &&
	    reaches_limit(storage, ending_bytes))
		return END_SIZE_LIMIT;
	struct trace_writer_progress progress = trace_writer_progress(segment->writer);
	int64_t needed_bytes = (int64_t)(progress.cautious_bytes - progress.size_bytes + ending_bytes);
	if (storage->circle && circle_has_wrapped(storage->circle))
		return END_NONE;
	return storage->room_bytes < needed_bytes ? END_DISK_NEARLY_FULL : END_NONE;
}

static uint64_t size_of(const struct segment *segment)
{
	return segment->writer ? trace_writer_size_bytes(segment->writer) : segment->size_bytes;
}

static uint64_t held_bytes(const struct storage *storage)
{
	uint64_t bytes = 0;
	VEC_FOR(segment, &storage->segments)
		bytes += size_of(*segment);
	return bytes;
}

// What the ring will hold once the events on their way have reached it.
static uint64_t coming_bytes(const struct storage *storage)
{
	uint64_t bytes = 0;
	VEC_FOR(each, &storage->segments)
		bytes += (*each)->writer ? trace_writer_progress((*each)->writer).expected_bytes : (*each)->size_bytes;
	return bytes;
}

static void segment_free(struct segment *segment)
{
	trace_writer_cleanup(&segment->writer);
	fd_cleanup(&segment->fd);
	free(segment);
}

static bool finish_segment(struct storage *storage, struct segment *segment, struct error *err)
{
	if (!segment->writer)
		return true;
	if (!trace_writer_finish(segment->writer, err))
		return false;
	storage->closed_events += trace_writer_event_count(segment->writer);
	storage->closed_bytes += segment->size_bytes = size_of(segment);
	trace_writer_free(MOVE(segment->writer));
	return true;
}

// A ring keeps one whole segment beside one that has only just begun, however small the ring is.
static bool oldest_must_go(const struct storage *storage)
{
	const struct segment *oldest = storage->segments.items[0];
	if (oldest->writer)
		return false;
	if (storage->kind == STORAGE_RING && storage->segments.count > 2)
		return coming_bytes(storage) > storage->limit_bytes;
	if (storage->kind == STORAGE_RING)
		return held_bytes(storage) > storage->limit_bytes && has_news(storage_current(storage));
	return storage->circle ? !circle_holds(&oldest->part) : storage->segments.count > 1;
}

bool storage_tend(struct storage *storage, const struct trace_writer *in_use, struct error *err)
{
	for (size_t i = 0; i + 1 < storage->segments.count; i++) {
		struct segment *segment = storage->segments.items[i];
		if (!segment->writer || segment->writer == in_use)
			continue;
		trace_writer_close(segment->writer);
		if (trace_writer_progress(segment->writer).is_closed && !finish_segment(storage, segment, err))
			return false;
	}
	while (storage->segments.count > 1 && oldest_must_go(storage)) {
		segment_free(storage->segments.items[0]);
		memmove(storage->segments.items, storage->segments.items + 1,
		        --storage->segments.count * sizeof(struct segment *));
	}
	return true;
}

bool storage_has_closed_earlier(const struct storage *storage)
{
	for (size_t i = 0; i + 1 < storage->segments.count; i++)
		if (storage->segments.items[i]->writer)
			return false;
	return true;
}

bool storage_finish(struct storage *storage, struct error *err)
{
	VEC_FOR(segment, &storage->segments)
		if ((*segment)->writer && !trace_writer_finish((*segment)->writer, err))
			return false;
	return true;
}

void storage_progress(const struct storage *storage, struct recorder_progress *progress)
{
	progress->events = storage->closed_events;
	progress->size_bytes = storage->closed_bytes;
	VEC_FOR(segment, &storage->segments) {
		if ((*segment)->writer) {
			progress->events += trace_writer_event_count((*segment)->writer);
			progress->size_bytes += size_of(*segment);
		}
	}
	bool rotates = storage->kind == STORAGE_ROTATING;
	const struct segment *oldest = rotates ? storage_current(storage) : storage->segments.items[0];
	progress->held_ns = progress->elapsed_ns - oldest->start_ns;
	progress->held_bytes = storage->circle ? circle_size_bytes(storage->circle)
	                       : rotates       ? size_of(oldest)
	                                       : held_bytes(storage);
	progress->size_bytes = rotates ? progress->size_bytes : progress->held_bytes;
	progress->file_count = rotates ? storage->segment_count : storage->kind != STORAGE_RING;
}

void storage_cleanup(struct storage *storage)
{
	VEC_FOR(segment, &storage->segments)
		segment_free(*segment);
	vec_free(&storage->segments);
	circle_cleanup(&storage->circle);
}
