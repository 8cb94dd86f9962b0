#include "record/output/saving.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/fd_path.h"
#include "base/units.h"
#include "record/clock.h"
#include "record/session.h"
#include "symbols/frame_name.h"
#include "symbols/rename.h"
#include "trace/segments.h"

// No more debug information is begun after this. What is left is read when the trace is opened.
#define DEEPENING_NS (2 * NS_PER_S)

enum stage {
	STAGE_BEGUN,
	STAGE_NAMING,
	STAGE_WRITING,
	STAGE_MERGING,
	STAGE_DONE
};

struct saved_part {
	int fd;
	size_t size_bytes;
	void *mapping;
};

// A traced file that was still open, and so can be read even if it has been deleted or lies in a container.
struct held_file {
	char *path, *build_id_text;
	int fd, root_fd;
};

struct saving {
	struct session *session;
	struct storage *storage;
	enum stage stage;
	uint64_t rows_needed;
	struct job *job;

	// The job's.
	int fd, source_fd; // the second reads the recording's file, or is -1
	struct merge_options options;
	VEC(struct saved_part) parts;
	struct saved_part open_spans;
	struct circle *circle;
	uint64_t last_segment;
	VEC(struct held_file) files;
	struct renamer *renamer;
	int64_t deepen_until_ns;
	atomic_bool is_hurried;
	struct recorder_saved result;
};

static const struct held_file *find_file(const struct saving *saving, const struct frame_set *frames)
{
	VEC_FOR(file, &saving->files)
		if (frames->path && frames->build_id && !strcmp(file->path, frames->path) &&
		    !strcmp(file->build_id_text, frames->build_id))
			return file;
	return NULL;
}

static bool name_from_held_file(const struct held_file *file, const struct frame_set *frames, struct arena *arena,
                                struct frame_name *names_out, enum name_detail *detail_out)
{
	SCOPED(image) struct image *image = NULL;
	if (!file || !image_open(fcntl(file->fd, F_DUPFD_CLOEXEC, 0), &image, &(struct error){0}) ||
	    strcmp(build_id_text(image_build_id(image)).text, frames->build_id) != 0)
		return false;
	image_load_tables(image);
	SCOPED(names)
	struct names *names = names_open(
	        &(struct names_subject){frames->name, frames->path, *image_build_id(image), image, file->root_fd});
	names_deepen(names, &(struct names_search){0});
	names_lookup(names, frames->addresses.items, frames->addresses.count, arena, names_out);
	*detail_out = names_detail(names);
	return true;
}

static void improve_names(void *context, const struct frame_set *frames, struct trace_writer *writer)
{
	struct saving *saving = context;
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	saving->deepen_until_ns = saving->deepen_until_ns ? saving->deepen_until_ns : now_ns + DEEPENING_NS;
	if (saving->is_hurried || now_ns > saving->deepen_until_ns)
		return;
	size_t count = frames->addresses.count;
	SCOPED(arena) struct arena arena = {0};
	struct frame_name *names = arena_alloc(&arena, count * sizeof(*names));
	struct rename_subject subject = {frames->name, frames->path, frames->build_id};
	if (!name_from_held_file(find_file(saving, frames), frames, &arena, names, &subject.detail) &&
	    !renamer_improve(saving->renamer, &subject, frames->addresses.items, count, &arena, names))
		return;
	for (size_t i = 0; i < count; i++)
		frame_name_write(writer, idmap_get(&frames->ids, frames->addresses.items[i]), &names[i]);
	TRACE_ADD(writer, naming, .binary = frames->binary, .detail = subject.detail);
}

static bool map_part(struct saved_part *part, struct error *err)
{
	struct stat status;
	if (part->fd < 0 || fstat(part->fd, &status))
		return fail_os(err, "reading the recording");
	if ((size_t)status.st_size < part->size_bytes)
		return fail(err, "the recording's file has been cut short");
	void *mapping = mmap(NULL, part->size_bytes, PROT_READ, MAP_PRIVATE, part->fd, 0);
	if (mapping == MAP_FAILED)
		return fail_os(err, "reading the recording");
	part->mapping = mapping;
	return true;
}

static void part_cleanup(struct saved_part *part)
{
	if (part->mapping)
		munmap(MOVE(part->mapping), part->size_bytes);
	fd_cleanup(&part->fd);
	part->fd = -1;
}

static bool merge_parts(struct saving *saving, struct merge_result *result, struct error *err)
{
	size_t size;
	SCOPED(mem) void *copy = NULL;
	SCOPED(segment_set) struct segment_set set = {0};
	if (saving->circle && !(copy = circle_copy(saving->circle, saving->source_fd, &size)))
		return fail_os(err, "reading the recording");
	if (copy && !segment_set_add_circle(&set, copy, size, saving->last_segment, err))
		return false;
	VEC_FOR(part, &saving->parts)
		if (!map_part(part, err) || !segment_set_add(&set, part->mapping, part->size_bytes, err))
			return false;
	struct saved_part *spans = &saving->open_spans;
	return map_part(spans, err) && segment_set_extend(&set, spans->mapping, spans->size_bytes, err) &&
	       renamer_open(&(struct names_search){0}, &saving->renamer, err) &&
	       trace_merge(set.sources.items, set.sources.count, &saving->options, saving->fd, result, err);
}

static void release_inputs(struct saving *saving)
{
	VEC_FOR(part, &saving->parts)
		part_cleanup(part);
	part_cleanup(&saving->open_spans);
	VEC_FOR(file, &saving->files) {
		free(file->path);
		free(file->build_id_text);
		fd_cleanup(&file->fd);
		fd_cleanup(&file->root_fd);
	}
	vec_free(&saving->parts);
	vec_free(&saving->files);
	renamer_free(MOVE(saving->renamer));
}

static void run_job(void *context)
{
	struct saving *saving = context;
	struct recorder_saved *saved = &saving->result;
	// Only reading the rings is urgent.
	setpriority(PRIO_PROCESS, gettid(), 0);
	struct merge_result merged = {0};
	saved->failed = !merge_parts(saving, &merged, &saved->error);
	saved->duration_ns = merged.duration_ns;
	saved->events = merged.events;
	saved->size_bytes = merged.size_bytes;
	saved->lost_events = merged.lost_events;
	saved->lost_stacks = merged.lost_stacks;
	saved->gaps = merged.gaps;
	release_inputs(saving);
	malloc_trim(0);
}

// The recording's own descriptor is only for writing.
static bool open_source(struct saving *saving, struct error *err)
{
	const struct storage *storage = saving->storage;
	if (storage->kind == STORAGE_RING)
		return true;
	int fd = storage->circle ? storage->fd : storage_current(storage)->fd;
	struct stat status, target;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return fail(err, "this recording goes to a pipe or device, so there is nothing to save a copy of");
	if (!fstat(saving->fd, &target) && target.st_dev == status.st_dev && target.st_ino == status.st_ino)
		return fail(err, "that is the file that the recording is writing: name another");
	saving->source_fd = open(fd_path(fd).text, O_RDONLY | O_CLOEXEC);
	return saving->source_fd >= 0 || fail_os(err, "reading the recording");
}

// They go beside the recording, in which they will have their real ends.
static bool write_open_spans(struct saving *saving, bool with_open_spans, struct error *err)
{
	const struct session *session = saving->session;
	SCOPED(trace_writer) struct trace_writer *writer = NULL;
	struct trace_writer_options options = {.fd = memfd_create("spans", MFD_CLOEXEC),
	                                       .origin_ns = session->segment_ns};
	saving->open_spans.fd = options.fd;
	if (!trace_writer_start(&options, &writer, err))
		return false;
	if (with_open_spans)
		spans_write_open(&session->spans, session->now_ns, writer);
	if (!trace_writer_finish(writer, err))
		return false;
	saving->open_spans.size_bytes = trace_writer_size_bytes(writer);
	return true;
}

bool saving_begin(struct session *session, struct storage *storage, bool with_open_spans, int fd, int64_t from_ns,
                  struct saving **saving_out, struct error *err)
{
	struct saving *saving = mem_alloc(sizeof(*saving));
	int64_t end_ns = session->origin_ns + session->now_ns;
	*saving = (struct saving){
	        .session = session,
	        .storage = storage,
	        .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0),
	        .source_fd = -1,
	        .options = {session->origin_ns + from_ns, end_ns, improve_names, saving},
	        .open_spans.fd = -1,
	};
	if (open_source(saving, err) && write_open_spans(saving, with_open_spans, err)) {
		*saving_out = saving;
		return true;
	}
	saving_free(saving);
	return false;
}

static void gather_parts(struct saving *saving)
{
	const struct storage *storage = saving->storage;
	saving->circle = storage->circle;
	saving->last_segment = storage_current(storage)->part.segment;
	for (size_t i = 0; !storage->circle && i < storage->segments.count; i++) {
		const struct segment *segment = storage->segments.items[i];
		bool is_last = i + 1 == storage->segments.count;
		if (!is_last &&
		    (storage->kind != STORAGE_RING ||
		     saving->session->origin_ns + storage->segments.items[i + 1]->start_ns <= saving->options.from_ns))
			continue;
		int fd = fcntl(storage->kind == STORAGE_RING ? segment->fd : saving->source_fd, F_DUPFD_CLOEXEC, 0);
		vec_push(&saving->parts,
		         (struct saved_part){fd, segment->writer ? trace_writer_size_bytes(segment->writer)
		                                                 : segment->size_bytes});
	}
}

static void gather_files(struct saving *saving)
{
	VEC_FOR(each, &saving->session->binaries.all) {
		const struct binary *binary = *each;
		if (binary->tables_asked && binary->path && binary->frames.build_id)
			vec_push(&saving->files,
			         (struct held_file){mem_strdup(binary->path), mem_strdup(binary->frames.build_id),
			                            fcntl(image_fd(binary->image), F_DUPFD_CLOEXEC, 0),
			                            fcntl(binary->root_fd, F_DUPFD_CLOEXEC, 0)});
	}
}

bool saving_advance(struct saving *saving, struct naming *naming, int64_t patience_ns)
{
	struct session *session = saving->session;
	struct error *err = &saving->result.error;
	if (saving->stage == STAGE_BEGUN && naming_collect(naming, 0)) {
		naming_start(naming, session, NAME_ALL);
		saving->stage = STAGE_NAMING;
	}
	if (saving->stage <= STAGE_NAMING &&
	    (naming_collect(naming, 0) ? saving->stage == STAGE_NAMING : naming_is_stuck(naming))) {
		if (naming_writer(naming) != session->writer)
			naming_abandon(naming);
		saving->rows_needed = trace_writer_progress(session->writer).rows;
		// After a failure, what did reach the file can still be saved.
		trace_writer_flush(session->writer, err);
		saving->stage = STAGE_WRITING;
	}
	if (saving->stage == STAGE_WRITING && storage_has_closed_earlier(saving->storage) &&
	    trace_writer_progress(session->writer).written_rows >= saving->rows_needed) {
		gather_parts(saving);
		gather_files(saving);
		saving->job = job_start(run_job, saving);
		saving->stage = STAGE_MERGING;
	}
	if (saving->stage == STAGE_MERGING && job_wait(&saving->job, patience_ns))
		saving->stage = STAGE_DONE;
	return saving->stage == STAGE_DONE;
}

bool saving_is_gathering(const struct saving *saving)
{
	return saving && saving->stage < STAGE_MERGING;
}

void saving_hurry(struct saving *saving)
{
	saving->is_hurried = true;
}

const struct recorder_saved *saving_result(const struct saving *saving)
{
	return &saving->result;
}

bool saving_free(struct saving *saving)
{
	saving_hurry(saving);
	if (!job_wait(&saving->job, 30 * NS_PER_S))
		return false;
	release_inputs(saving);
	fd_cleanup(&saving->fd);
	fd_cleanup(&saving->source_fd);
	free(saving);
	return true;
}
