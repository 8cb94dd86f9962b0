// Follows each bio from the thread that submits it to the request that carries it.
//
// Both are spans of one type. A bio's key is its address. When a request is issued, its bios become its parts: one for
// each run of them that has the same process and file, so that bytes add up by file although neighbours are merged.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "base/units.h"
#include "record/io/dirtiers.h"
#include "record/probe/records/disk.h"
#include "record/session.h"
#include "record/sources/file_names.h"

struct io {
	struct disk_io_event event;
	uint64_t stamp;      // of a request; 0 for a bio
	uint32_t part_count; // in a request's first part
	uint32_t device;     // of a bio's disk
	uint8_t wants_flush;
	bool is_unqueued;
	bool is_moved;     // a stacked driver has given the bio another place
	bool is_inherited; // it was made for another bio, and has yet to be submitted
	bool is_requeued, is_repeat;
	bool was_idle; // the kernel had no such request at the last audit
};

enum {
	PLACE_SLOTS = 16384
};

struct disk {
	struct dirtiers dirtiers;
	int idle_program_fd;
	int64_t audited_ns;
	struct idmap stacked; // the devices that have been seen to pass bios on
	// Bios by where they start on a disk that makes no requests. A clash costs only the owner of a delayed remap.
	uint64_t bios_by_place[PLACE_SLOTS];
};

static struct disk *state_of(const struct session *session)
{
	return session->states[SOURCE_disk];
}

static struct io *find(const struct session *session, uint64_t key)
{
	return span_find(&session->spans, EVENT_disk_io, key);
}

static void drop(struct session *session, uint64_t key)
{
	span_drop(&session->spans, EVENT_disk_io, key);
}

// `model` is taken by value, since it may be another span.
static struct io *begin_as(struct session *session, uint64_t key, struct io model)
{
	struct io *io = span_begin(&session->spans, EVENT_disk_io, key, sizeof(*io), 0);
	*io = model;
	return io;
}

static struct io blank_io(const struct session *session)
{
	return (struct io){{session->now_ns, .is_request = true, .queue_ns = UNKNOWN_I64, .result = -1}};
}

// No bio has such an address. Applied to the key, it gives the request again.
static uint64_t part_key(uint64_t request, uint32_t part)
{
	return request ^ (uint64_t)(part + 1) << 48;
}

static struct io *first_part(const struct session *session, uint64_t request)
{
	return find(session, part_key(request, 0));
}

static uint64_t *bio_at(const struct session *session, uint32_t device, int64_t offset)
{
	return &state_of(session)->bios_by_place[idmap_hash(offset ^ (uint64_t)device << 40) % PLACE_SLOTS];
}

static uint32_t device_name(struct session *session, const char *prefix, const char name[DISK_NAME_BYTES])
{
	char text[sizeof("/dev/") + DISK_NAME_BYTES];
	*(char *)mempcpy(stpcpy(text, prefix), name, strnlen(name, DISK_NAME_BYTES)) = '\0';
	return trace_writer_string(session->writer, text);
}

static uint32_t priority_name(struct session *session, uint16_t priority)
{
#define LEVELS(class) \
	{ \
		class " 0", class " 1", class " 2", class " 3", class " 4", class " 5", class " 6", class " 7" \
	}
	enum {
		CLASS_SHIFT = 13,
		IDLE = 3
	};
	static const char *const names[][8] = {LEVELS("realtime"), LEVELS("best-effort")};
	unsigned class = priority >> CLASS_SHIFT;
	return session_word(session, !class ? "default" : class >= IDLE ? "idle" : names[class - 1][priority % 8]);
}

static void set_extent(struct session *session, struct io *io, enum disk_op op, uint64_t sector, uint32_t size_bytes)
{
	static const char *const names[] = {[DISK_OTHER] = "other", [DISK_READ] = "read",       [DISK_WRITE] = "write",
	                                    [DISK_FLUSH] = "flush", [DISK_DISCARD] = "discard", [DISK_ZERO] = "zero"};
	io->event.op = session_word(session, names[op]);
	io->event.offset = op == DISK_FLUSH ? UNKNOWN_I64 : (int64_t)(sector * SECTOR_BYTES);
	io->event.size = size_bytes;
}

static bool is_same_process(const struct session *session, uint32_t tid, uint32_t other_tid)
{
	const struct process *process = session->tasks.by_tid[tid].process;
	return process && process == session->tasks.by_tid[other_tid].process;
}

// False if neither the submitter nor the thread that it works for is in the scope.
static bool set_cause(struct session *session, const struct ring_entry *entry, struct disk_io_event *event)
{
	const struct disk_bio_record *record = (const void *)entry->record;
	uint32_t tid = record->head.tid;
	event->thread = event->issuer = session_thread(session, tid);
	event->stack = session_stack(session, entry, sizeof(*record));
	if (record->kind != DISK_WRITE_BACK)
		return tid != TID_OUTSIDE;
	const struct dirtier *dirtier = dirtiers_find(&state_of(session)->dirtiers, session, record->stretch);
	bool is_known = dirtier && dirtier->thread;
	if (is_known && !is_same_process(session, tid, dirtier->tid)) {
		event->thread = dirtier->thread;
		event->stack = dirtier->stack;
	} else if (!is_known && record->by_kernel) {
		event->thread = 0;
	}
	return is_known || tid != TID_OUTSIDE;
}

static void set_purpose(struct session *session, const struct disk_bio_record *record, struct disk_io_event *event)
{
	static const char *const kinds[] = {
	        [DISK_DIRECT] = "direct",         [DISK_CACHED] = "cached",     [DISK_READ_AHEAD] = "read-ahead",
	        [DISK_WRITE_BACK] = "write-back", [DISK_METADATA] = "metadata", [DISK_SWAP] = "swap"};
	const char *volume = record->partition[0] ? record->partition : record->disk;
	event->kind = record->kind ? session_word(session, kinds[record->kind]) : 0;
	event->volume = device_name(session, "", volume);
	event->path = record->is_raw ? device_name(session, "/dev/", volume) : file_names_string(session, record->file);
	event->priority = priority_name(session, record->priority);
}

static void on_bio(struct session *session, const struct ring_entry *entry)
{
	const struct disk_bio_record *record = (const void *)entry->record;
	struct io *io = find(session, record->bio);
	if (io && io->is_inherited && io->event.size == record->size_bytes) {
		// It is read only so that it can be learned.
		session_stack(session, entry, sizeof(*record));
		io->is_inherited = io->is_moved = false;
	} else {
		struct io fresh = blank_io(session);
		if (!set_cause(session, entry, &fresh.event)) {
			drop(session, record->bio);
			return;
		}
		set_purpose(session, record, &fresh.event);
		io = begin_as(session, record->bio, fresh);
	}
	set_extent(session, io, record->op, record->sector, record->size_bytes);
	io->event.disk = device_name(session, "", record->disk);
	io->device = record->device;
	io->wants_flush = record->wants_flush;
	io->event.issued = io->is_unqueued = record->is_unqueued;
	io->event.is_request = record->is_unqueued ? !idmap_get(&state_of(session)->stacked, record->device)
	                                           : record->op != DISK_FLUSH;
	io->event.queue_ns = record->is_unqueued ? session->now_ns - io->event.time_ns : UNKNOWN_I64;
	if (record->is_unqueued)
		*bio_at(session, record->device, MAX(io->event.offset, 0)) = record->bio;
}

static void on_split(struct session *session, const struct ring_entry *entry)
{
	const struct disk_split_record *record = (const void *)entry->record;
	int64_t size_bytes = record->head.detail;
	struct io *parent = find(session, record->parent);
	if (!parent || parent->event.size <= size_bytes) {
		drop(session, record->bio);
		return;
	}
	parent->event.split = true;
	struct io piece = *parent;
	piece.event.size = size_bytes;
	parent->event.offset += size_bytes;
	parent->event.size -= size_bytes;
	if (piece.is_unqueued) {
		*bio_at(session, piece.device, piece.event.offset) = record->bio;
		*bio_at(session, piece.device, parent->event.offset) = record->parent;
	}
	begin_as(session, record->bio, piece);
}

static bool covers(const struct io *io, uint32_t device, int64_t offset, int64_t size_bytes)
{
	int64_t start = MAX(io->event.offset, 0);
	return io->is_unqueued && io->device == device && offset >= start &&
	       offset + size_bytes <= start + io->event.size;
}

static void on_remap(struct session *session, const struct ring_entry *entry)
{
	const struct disk_remap_record *record = (const void *)entry->record;
	int64_t offset = (int64_t)(record->from_sector * SECTOR_BYTES), size_bytes = record->head.detail;
	*idmap_slot(&state_of(session)->stacked, record->from_device) = 1;
	struct io *same = find(session, record->bio);
	if (same && covers(same, record->from_device, offset, size_bytes)) {
		same->is_moved = true;
		same->event.is_request = same->event.issued = false;
		return;
	}
	uint64_t upper_key = *bio_at(session, record->from_device, offset);
	struct io *upper = find(session, upper_key);
	if (!upper || !covers(upper, record->from_device, offset, size_bytes))
		return;
	upper->event.is_request = false;
	if (covers(upper, record->from_device, offset + size_bytes, 1))
		*bio_at(session, record->from_device, offset + size_bytes) = upper_key;
	struct io lower = *upper;
	lower.is_inherited = lower.is_moved = true;
	lower.is_unqueued = false;
	lower.event.split |= size_bytes < upper->event.size;
	lower.event.size = size_bytes;
	begin_as(session, record->bio, lower);
}

static int32_t result_of(uint32_t status)
{
	static const uint8_t errors[] = {0,       EOPNOTSUPP, ETIMEDOUT, ENOSPC, ENOLINK, EREMOTEIO, EBADE,
	                                 ENODATA, EILSEQ,     ENOMEM,    EIO,    EREMCHG, EAGAIN};
	return -(status < COUNT_OF(errors) ? errors[status] : EIO);
}

// The first error stands.
static void set_result(struct io *io, uint32_t status)
{
	if (io->event.result == -1)
		io->event.result = result_of(status);
}

static void end_request(struct session *session, uint64_t request, uint32_t status, bool is_seen)
{
	uint32_t count = first_part(session, request)->part_count;
	for (uint32_t part = 0; part < count; part++) {
		struct io *io = find(session, part_key(request, part));
		if (is_seen)
			set_result(io, status);
		io->event.end_unseen = !is_seen;
		span_end(&session->spans, EVENT_disk_io, part_key(request, part), session->now_ns, session->writer);
	}
}

// The bio that the record is about, as it was submitted. False if that was not seen.
static bool take_bio(struct session *session, const struct disk_issue_record *record, struct io *out)
{
	struct io *bio = find(session, record->bio);
	if (!bio)
		return false;
	*out = *bio;
	if (record->op == DISK_FLUSH) {
		out->event.kind = out->event.path = 0;
		out->event.split = false;
		// The flush that follows a write waits for nothing before this.
		out->event.time_ns = bio->event.issued ? session->now_ns : bio->event.time_ns;
		return bio->wants_flush;
	}
	if (bio->wants_flush & FLUSH_BEFORE || (bio->wants_flush && !record->forces_write)) {
		bio->event.is_request = false;
		bio->event.issued = true;
	} else {
		drop(session, record->bio);
	}
	return out->event.size == record->size_bytes &&
	       (out->is_moved || out->event.offset == (int64_t)(record->sector * SECTOR_BYTES));
}

static bool continues(const struct disk_io_event *last, const struct disk_io_event *next)
{
	return last->thread == next->thread && last->path == next->path &&
	       (!next->size || next->offset == last->offset + last->size);
}

static void add_part(struct session *session, const struct disk_issue_record *record, struct io part)
{
	struct io *first = first_part(session, record->request);
	uint32_t count = first ? first->part_count : 0;
	if (first) {
		struct disk_io_event *last = &find(session, part_key(record->request, count - 1))->event;
		int64_t issue_ns = first->event.time_ns + MAX(first->event.queue_ns, 0);
		if (continues(last, &part.event)) {
			last->size += part.event.size;
			last->split |= part.event.split;
			return;
		}
		part.event.time_ns = MIN(part.event.time_ns, issue_ns);
		if (part.event.queue_ns != UNKNOWN_I64)
			part.event.queue_ns = issue_ns - part.event.time_ns;
		part.event.merged = true;
	}
	part.stamp = record->stamp;
	begin_as(session, part_key(record->request, count), part);
	first_part(session, record->request)->part_count = count + 1;
}

// The time of a failed attempt counts as time in the queue.
static void issue_again(struct session *session, uint64_t request, struct io *first)
{
	first->is_requeued = first->was_idle = false;
	first->is_repeat = true;
	for (uint32_t part = 0; part < first->part_count; part++) {
		struct disk_io_event *event = &find(session, part_key(request, part))->event;
		if (event->queue_ns == UNKNOWN_I64)
			event->time_ns = session->now_ns;
		else
			event->queue_ns = session->now_ns - event->time_ns;
	}
}

static void on_issue(struct session *session, const struct ring_entry *entry)
{
	const struct disk_issue_record *record = (const void *)entry->record;
	struct io *first = first_part(session, record->request);
	bool is_same_use = first && first->stamp == record->stamp;
	if (is_same_use && first->is_requeued)
		issue_again(session, record->request, first);
	else if (first && (!is_same_use || !record->head.detail))
		end_request(session, record->request, 0, false);
	first = first_part(session, record->request);
	if (first && first->is_repeat)
		return;

	struct io part;
	if (take_bio(session, record, &part))
		part.event.queue_ns = session->now_ns - part.event.time_ns;
	else if (!session->probes->config.scoped)
		part = blank_io(session);
	else
		return;
	set_extent(session, &part, record->op, record->sector, record->size_bytes);
	part.event.disk = device_name(session, "", record->disk);
	part.event.is_request = part.event.issued = true;
	part.is_unqueued = part.is_inherited = false;
	add_part(session, record, part);
}

// A bio is a request of its own on a disk that makes none, or if it failed on the way to one.
static void end_bio(struct session *session, uint64_t key, struct io *bio, uint32_t status)
{
	set_result(bio, status);
	bool is_stacked = idmap_get(&state_of(session)->stacked, bio->device);
	bool has_failed = status && bio->event.result != -EAGAIN;
	if (bio->event.is_request && (bio->is_unqueued ? !is_stacked : has_failed))
		span_end(&session->spans, EVENT_disk_io, key, session->now_ns, session->writer);
	else
		drop(session, key);
}

static void on_end(struct session *session, const struct ring_entry *entry)
{
	const struct disk_end_record *record = (const void *)entry->record;
	uint32_t status = record->head.detail;
	bool is_bio = record->ending == ENDS_WAIT || record->ending == ENDS_BIO;
	struct io *io = is_bio ? find(session, record->address) : first_part(session, record->address);
	if (!io)
		return;
	if (record->ending == ENDS_WAIT)
		drop(session, record->address);
	else if (record->ending == ENDS_BIO)
		end_bio(session, record->address, io, status);
	else if (record->ending == ENDS_REQUEST || io->stamp != record->stamp)
		end_request(session, record->address, status, io->stamp == record->stamp);
	else if (record->ending == ENDS_ATTEMPT)
		io->is_requeued = true;
	else
		set_result(io, status);
}

static void on_dirty(struct session *session, const struct ring_entry *entry)
{
	dirtiers_add(&state_of(session)->dirtiers, session, entry);
}

struct audit {
	struct session *session;
	bool is_last;
	VEC(uint64_t) ended_requests, doubtful_bios;
};

static bool is_idle(const struct session *session, uint64_t request)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request, .ctx_size_in = sizeof(request));
	return !bpf_prog_test_run_opts(state_of(session)->idle_program_fd, &run) && run.retval;
}

// The first time that a request is found idle, the record of its end may still be on its way.
static void audit_span(void *context, uint64_t key, void *span)
{
	struct audit *audit = context;
	const struct session *session = audit->session;
	struct io *io = span;
	if (!io->stamp && session->origin_ns + io->event.time_ns <= session->lost_until_ns)
		vec_push(&audit->doubtful_bios, key);
	if (!io->part_count || io->is_requeued ||
	    (!audit->is_last && io->event.time_ns > state_of(session)->audited_ns))
		return;
	uint64_t request = part_key(key, 0);
	bool was_idle = EXCHANGE(io->was_idle, is_idle(session, request));
	if (io->was_idle && (was_idle || audit->is_last))
		vec_push(&audit->ended_requests, request);
}

// A completion can go unreported, when its record is lost or the kernel skips the probe. It must not look like a stall.
static void audit_spans(struct session *session, bool is_last)
{
	struct audit audit = {session, is_last};
	spans_each(&session->spans, EVENT_disk_io, audit_span, &audit);
	VEC_FOR(request, &audit.ended_requests)
		end_request(session, *request, 0, false);
	VEC_FOR(bio, &audit.doubtful_bios)
		drop(session, *bio);
	vec_free(&audit.ended_requests);
	vec_free(&audit.doubtful_bios);
	state_of(session)->audited_ns = session->now_ns;
}

static void poll_disk(struct session *session)
{
	if (session->now_ns - state_of(session)->audited_ns >= 25 * NS_PER_MS && !session->rings.stalled)
		audit_spans(session, false);
}

static void stop(struct session *session)
{
	audit_spans(session, true);
}

static bool prepare(struct session *session, struct error *err)
{
	struct disk *disk = session->states[SOURCE_disk] = mem_zalloc(sizeof(*disk));
	disk->idle_program_fd = bpf_program__fd(probes_program(session->probes, "disk_is_idle"));
	disk->dirtiers.announced = probes_map_array(session->probes, "disk_dirtiers");
	return disk->dirtiers.announced || fail_os(err, "mapping the table of dirtied files");
}

static void forget(struct session *session)
{
	dirtiers_forget(&state_of(session)->dirtiers, session);
}

// What probes said before time 0 was not kept.
static bool start(struct session *session, struct error *err)
{
	(void)err;
	forget(session);
	return true;
}

static void free_disk(void *state)
{
	struct disk *disk = state;
	dirtiers_cleanup(&disk->dirtiers);
	idmap_cleanup(&disk->stacked);
	free(disk);
}

const struct source disk_source = {
        .name = "disk",
        .about = "Every block request, with the process and file that caused it",
        .stacks_by_default = true,
        .needs = SOURCE_BIT(file_names),
        .lost_bit = LOST_DISK,
        .tracepoints = "block_bio_queue block_rq_issue block_rq_complete",
        .handlers = {[RECORD_DISK_DIRTY] = on_dirty,
                     [RECORD_DISK_BIO] = on_bio,
                     [RECORD_DISK_SPLIT] = on_split,
                     [RECORD_DISK_REMAP] = on_remap,
                     [RECORD_DISK_ISSUE] = on_issue,
                     [RECORD_DISK_END] = on_end},
        .prepare = prepare,
        .start = start,
        .poll = poll_disk,
        .forget = forget,
        .stop = stop,
        .free = free_disk,
};
