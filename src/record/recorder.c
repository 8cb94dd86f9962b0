#include "record/recorder.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/epoll.h>

#include "base/file.h"
#include "base/units.h"
#include "record/clock.h"
#include "record/cpus.h"
#include "record/output/saving.h"
#include "record/programs/transport.h"
#include "record/resources.h"
#include "record/setup.h"
#include "record/snapshot.h"
#include "record/stacks/naming.h"
#include "record/stacks/spaces.h"

// The rings are read this often even if no probe asks, and the file is brought up to date this often.
#define DRAIN_EVERY_NS (50 * NS_PER_MS)
#define FLUSH_EVERY_NS (500 * NS_PER_MS)
#define CENSUS_EVERY_NS (2 * NS_PER_S)
#define OVERDUE_PATIENCE_NS (100 * NS_PER_MS)

enum {
	MOST_ID_BYTES = 32 << 20 // in a recording to one file, before they are forgotten
};

// What each segment counts from 0.
struct tallies {
	uint64_t lost_stacks, unreported_switches;
	int64_t cpu_ns;
};

struct recorder {
	struct session session;
	struct naming naming;
	struct storage storage;
	struct saving *saving;
	struct tallies before_segment;
	enum recorder_end end;
	bool is_stopped;
	int64_t flushed_ns; // by the probes' clock
	int64_t repaired_ns;
	int closing_rounds; // of naming
};

bool recorder_check(const struct record_options *options, struct error *err)
{
	return setup_check_options(options, err) && setup_check_privileges(err);
}

static bool prepare(struct recorder *recorder, struct recorder_command command, struct error *err)
{
	struct session *session = &recorder->session;
	if (!setup_session(session, command.pid, command.arguments, err) ||
	    !kernel_stacks_create(&session->tree, session->probes->learned_kernel, &session->kernel_stacks, err))
		return false;
	session->user_stacks =
	        user_stacks_create(&session->binaries, session->probes->learned_user, session->probes->cpu_count);
	rings_init(&session->rings, session->probes);
	if (session->options->only_command)
		tasks_expect(&session->tasks, command.pid, command.uid);

	session->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (session->epoll_fd < 0 || epoll_ctl(session->epoll_fd, EPOLL_CTL_ADD, session->probes->doorbell_fd,
	                                       &(struct epoll_event){.events = EPOLLIN}))
		return fail_os(err, "watching the probes");
	VEC_FOR(active, &session->active)
		if (active->source->prepare && !active->source->prepare(session, err))
			return false;
	return probes_attach(session->probes, SOURCE_tasks, err) && cpus_open_mappings(session, session->epoll_fd, err);
}

// By these a merge knows which traces share a clock, and which share their very events.
static void add_identity(struct session *session)
{
	SCOPED(buffer) struct buffer boot = {0};
	if (file_read_path("/proc/sys/kernel/random/boot_id", &boot, 64))
		session_add_fact(session, "boot_id", "%.36s", buffer_text(&boot));
	session_add_fact(session, "recording", "%d-%" PRIx64, getpid(), session->origin_ns);
}

static bool begin(struct recorder *recorder, struct error *err)
{
	struct session *session = &recorder->session;
	SCOPED(snapshot) struct snapshot snapshot = {0};
	bool has_past = !session->options->only_command;
	if (has_past && !snapshot_prepare(session, &snapshot, err))
		return false;
	for (size_t i = 1; i < session->active.count; i++)
		if (!probes_attach(session->probes, session->active.items[i].id, err))
			return false;
	if (!cpus_open_sources(session, err))
		return false;

	recorder->flushed_ns = session->origin_ns = probe_clock_ns();
	session_drain_fully(session, session->origin_ns);
	session->started = true;
	session_add_start_time(session);
	add_identity(session);
	if (has_past && session->records_switches && !snapshot_write_states(session, &snapshot, err))
		return false;
	VEC_FOR(active, &session->active)
		if (active->source->start && !active->source->start(session, err))
			return false;
	return true;
}

bool recorder_start(const struct record_options *options, struct recorder_command command, int fd,
                    struct recorder **recorder_out, struct error *err)
{
	SCOPED(recorder) struct recorder *recorder = mem_zalloc(sizeof(*recorder));
	struct session *session = &recorder->session;
	session->epoll_fd = -1;
	session->options = options;
	if (command.hooks)
		session->hooks = *command.hooks;
	tasks_init(&session->tasks);
	resources_claim();
	if (!storage_open(&recorder->storage, options, fd, err))
		return false;
	session->tree.writer = session->writer = storage_current(&recorder->storage)->writer;
	session->tree.can_be_copied = session->ledger.is_kept = recorder->storage.kind != STORAGE_FILE;
	renewal_tap(session);
	session->binaries.tree = &session->tree;
	session->binaries.rings = &session->rings;
	if (!prepare(recorder, command, err) || !begin(recorder, err) || !trace_writer_flush(session->writer, err))
		return false;
	storage_note_opening(&recorder->storage);
	*recorder_out = MOVE(recorder);
	return true;
}

static void note_skipped_probes(struct recorder *recorder, int64_t now_ns)
{
	struct session *session = &recorder->session;
	VEC_FOR(active, &session->active) {
		uint64_t count = probes_skipped_count(session->probes, active->id);
		if (count > active->skipped_count)
			session_add_loss(session, recorder->flushed_ns, now_ns, -1,
			                 count - EXCHANGE(active->skipped_count, count), active->source->lost_bit,
			                 "the kernel skipped a probe that was already running");
	}
	recorder->flushed_ns = MAX(recorder->flushed_ns, now_ns);
}

static void add_checkpoint(struct recorder *recorder)
{
	struct session *session = &recorder->session;
	TRACE_ADD(session->writer, checkpoint, .time_ns = session->now_ns,
	          .lost_stacks = session->lost_stacks - recorder->before_segment.lost_stacks,
	          .cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - recorder->before_segment.cpu_ns);
}

// Says all that is known to be under way or missing at a point where a trace ends.
static void settle(struct recorder *recorder, int64_t end_ns)
{
	VEC_FOR(active, &recorder->session.active)
		if (active->source->review_spans)
			active->source->review_spans(&recorder->session);
	note_skipped_probes(recorder, end_ns);
	cpus_note_offline(&recorder->session, end_ns);
	add_checkpoint(recorder);
}

static void end_segment(struct recorder *recorder, int64_t end_ns)
{
	struct session *session = &recorder->session;
	settle(recorder, end_ns);
	spans_write_open(&session->spans, session->now_ns, session->writer);
	if (session->records_switches)
		session_add_fact(session, "unreported_switches", "%" PRIu64,
		                 session->unreported_switches - recorder->before_segment.unreported_switches);
}

static void name_new_frames(struct recorder *recorder)
{
	if (!saving_is_gathering(recorder->saving) && naming_collect(&recorder->naming, 0))
		naming_start(&recorder->naming, &recorder->session, NAME_NEW);
}

static bool flush(struct recorder *recorder, int64_t now_ns, struct error *err)
{
	struct session *session = &recorder->session;
	note_skipped_probes(recorder, now_ns);
	tasks_retire(session);
	if (session->now_ns - session->binaries.census_ns >= CENSUS_EVERY_NS) {
		naming_collect(&recorder->naming, 0);
		renewal_close_files(session);
		user_stacks_age(session->user_stacks);
	}
	name_new_frames(recorder);
	add_checkpoint(recorder);
	return trace_writer_flush(session->writer, err);
}

static bool begin_segment(struct recorder *recorder, int64_t now_ns, struct error *err)
{
	struct session *session = &recorder->session;
	naming_abandon(&recorder->naming);
	session->gaps += trace_writer_progress(session->writer).is_full;
	if ((EXCHANGE(session->lost_switches, false) && !snapshot_check_states(session, err)) ||
	    !storage_add_segment(&recorder->storage, session->now_ns, err))
		return false;
	end_segment(recorder, now_ns);
	naming_start(&recorder->naming, session, NAME_ALL);
	recorder->before_segment = (struct tallies){session->lost_stacks, session->unreported_switches,
	                                            clock_ns(CLOCK_PROCESS_CPUTIME_ID)};
	if (!trace_writer_flush(session->writer, err))
		return false;
	renewal_restart(session, storage_current(&recorder->storage)->writer);
	storage_note_opening(&recorder->storage);
	return trace_writer_flush(session->writer, err);
}

// About what ending the trace would add to it, which is mostly the names and lines of its frames.
static uint64_t ending_bytes(const struct recorder *recorder)
{
	return (16 << 10) + (uint64_t)recorder->session.tree.frame_count * 16;
}

static bool tend_storage(struct recorder *recorder, struct error *err)
{
	struct naming *naming = &recorder->naming;
	if (!naming_collect(naming, 0) && naming_writer(naming) != recorder->session.writer && naming_is_stuck(naming))
		naming_abandon(naming);
	return storage_tend(&recorder->storage, naming_writer(naming), err);
}

static bool keep_within_bounds(struct recorder *recorder, int64_t now_ns, struct error *err)
{
	struct session *session = &recorder->session;
	struct storage *storage = &recorder->storage;
	storage_measure(storage, ending_bytes(recorder));
	// The segment cannot end while it is being named, so for a moment the events wait in the probes' buffers.
	if (storage_is_overdue(storage, ending_bytes(recorder)))
		naming_await(&recorder->naming, OVERDUE_PATIENCE_NS);
	if (!tend_storage(recorder, err))
		return false;
	recorder->end = recorder->end ? recorder->end : storage_end(storage, ending_bytes(recorder));
	bool is_naming = naming_writer(&recorder->naming);
	if (recorder->end || saving_is_gathering(recorder->saving) ||
	    (is_naming && !naming_is_stuck(&recorder->naming)))
		return true;
	if (storage_wants_segment(storage, session->now_ns, ending_bytes(recorder), renewal_memory_bytes(session)))
		return begin_segment(recorder, now_ns, err);
	if (storage->kind == STORAGE_FILE && renewal_memory_bytes(session) > MOST_ID_BYTES) {
		if (!is_naming)
			naming_start(&recorder->naming, session, NAME_ALL);
		renewal_forget(session);
	}
	return true;
}

// One reading of the rings could overfill a small segment, so then they are read a little at a time.
static bool drain(struct recorder *recorder, int64_t now_ns, struct error *err)
{
	enum {
		SMALL_BYTES = 32 << 20,
		STEP_NS = 2 * NS_PER_MS,
		MOST_STEPS = 256
	};
	struct session *session = &recorder->session;
	int64_t read_ns = session->origin_ns + session->now_ns, step_ns = MAX(STEP_NS, (now_ns - read_ns) / MOST_STEPS);
	bool is_small = session->ledger.is_kept && recorder->storage.limit_bytes <= SMALL_BYTES;
	while (is_small && (read_ns += step_ns) < now_ns && session_drain(session, read_ns))
		if (!keep_within_bounds(recorder, read_ns, err))
			return false;
	session_drain(session, now_ns);
	return true;
}

// True if `wake_fd` is readable.
static bool wait_for_work(struct recorder *recorder, int wake_fd, int64_t patience_ns)
{
	struct pollfd watched[] = {{recorder->session.epoll_fd, POLLIN}, {wake_fd, POLLIN}};
	ppoll(watched, COUNT_OF(watched), &(struct timespec){0, MAX(patience_ns, 0)}, NULL);
	if (watched[0].revents) {
		struct epoll_event events[64];
		epoll_wait(recorder->session.epoll_fd, events, COUNT_OF(events), 0);
		probes_clear_doorbell(recorder->session.probes);
	}
	return watched[1].revents;
}

bool recorder_run(struct recorder *recorder, int64_t duration_ns, int wake_fd, struct error *err)
{
	struct session *session = &recorder->session;
	int64_t now_ns = probe_clock_ns(), until_ns = now_ns + duration_ns;
	for (bool woken = false; !woken && now_ns < until_ns;) {
		int64_t pause_ns = session->rings.stalled                  ? 100 * NS_PER_US
		                   : saving_is_gathering(recorder->saving) ? 2 * NS_PER_MS
		                   : recorder->saving                      ? 10 * NS_PER_MS
		                                                           : DRAIN_EVERY_NS;
		pause_ns = MIN(pause_ns, transport_pause_ns(session));
		if (EXCHANGE(session->is_in_a_hurry, false))
			pause_ns = MIN(pause_ns, NS_PER_MS);
		woken = wait_for_work(recorder, wake_fd, MIN(pause_ns, until_ns - probe_clock_ns()));
		cpus_follow_hotplug(session, session->epoll_fd);
		now_ns = probe_clock_ns();
		if (!drain(recorder, now_ns, err))
			return false;
		VEC_FOR(active, &session->active)
			if (active->source->poll)
				active->source->poll(session);
		if (session->lost_processes && now_ns - recorder->repaired_ns >= FLUSH_EVERY_NS) {
			recorder->repaired_ns = now_ns;
			if (!snapshot_repair(session, err))
				return false;
		}
		if (!keep_within_bounds(recorder, now_ns, err))
			return false;
		woken |= recorder->end || (recorder->saving && saving_advance(recorder->saving, &recorder->naming, 0));
		// Symbols are read at once, since the file may be overwritten as soon as its process ends.
		if (session->binaries.has_unnamed)
			name_new_frames(recorder);
		if (now_ns - recorder->flushed_ns >= FLUSH_EVERY_NS && !flush(recorder, now_ns, err))
			return false;
	}
	return true;
}

void recorder_mark(struct recorder *recorder, const char *text)
{
	struct session *session = &recorder->session;
	session_drain_fully(session, probe_clock_ns());
	TRACE_ADD(session->writer, mark, .time_ns = session->now_ns,
	          .text = trace_writer_string(session->writer, text));
}

void recorder_rotate_with(struct recorder *recorder, bool (*next_file)(void *context, int *fd_out, struct error *err),
                          void *context)
{
	recorder->storage.next_file = next_file;
	recorder->storage.context = context;
}

// Reads everything up to now, for a trace that ends here. Returns that time.
static int64_t catch_up(struct session *session)
{
	VEC_FOR(active, &session->active)
		if (active->source->read_last)
			active->source->read_last(session);
	// Without it, only the last run of such a thread is missing.
	if (session->records_switches)
		snapshot_note_running(session, &(struct error){0});
	int64_t end_ns = probe_clock_ns();
	session_drain_fully(session, end_ns);
	return end_ns;
}

bool recorder_save_begin(struct recorder *recorder, int fd, int64_t from_ns, struct error *err)
{
	struct session *session = &recorder->session;
	if (recorder->saving)
		return fail(err, "the recording is being saved already: try again when that is done");
	if (!recorder->is_stopped)
		settle(recorder, catch_up(session));
	if (!saving_begin(session, &recorder->storage, !recorder->is_stopped, fd, from_ns, &recorder->saving, err))
		return false;
	// What comes next is after the save.
	session->now_ns += !recorder->is_stopped;
	saving_advance(recorder->saving, &recorder->naming, 0);
	return true;
}

bool recorder_save_poll(struct recorder *recorder, int64_t patience_ns, struct recorder_saved *saved_out)
{
	int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + patience_ns;
	for (int64_t left_ns = patience_ns; recorder->saving; left_ns = MAX(until_ns - clock_ns(CLOCK_MONOTONIC), 0)) {
		if (saving_is_gathering(recorder->saving) && !tend_storage(recorder, &saved_out->error)) {
			saved_out->failed = true;
		} else if (saving_advance(recorder->saving, &recorder->naming, left_ns)) {
			*saved_out = *saving_result(recorder->saving);
		} else if (left_ns) {
			usleep(1000);
			continue;
		} else {
			return false;
		}
		return saving_free(MOVE(recorder->saving));
	}
	return false;
}

void recorder_save_hurry(struct recorder *recorder)
{
	if (recorder->saving)
		saving_hurry(recorder->saving);
}

void recorder_stop(struct recorder *recorder)
{
	struct session *session = &recorder->session;
	int64_t end_ns = catch_up(session);
	VEC_FOR(active, &session->active)
		if (active->source->stop)
			active->source->stop(session);
	end_segment(recorder, end_ns);
	recorder->is_stopped = true;
	if (session->transport)
		transport_stop(session->transport);
	cpus_close_sources(session);
	probes_detach_all(session->probes);
	binaries_await_late(&session->binaries);
	spaces_use_late_files(session);
	spaces_end_all_jit(session);
	if (recorder->end)
		session_add_fact(session, "ended_by",
		                 recorder->end == END_SIZE_LIMIT ? "size limit" : "disk nearly full");
	session_add_fact(session, "binaries_parsed", "%" PRIu64, session->binaries.parsed_count);
	session_add_fact(session, "stacks_verified", "%" PRIu64, session->stacks_verified);
	session_add_fact(session, "stacks_copied", "%" PRIu64, session->stacks_copied);
	session_add_fact(session, "kernel_stacks_walked", "%" PRIu64, session->kernel_stacks_walked);
	// A failure shows again in recorder_finish.
	trace_writer_flush(session->writer, &(struct error){0});
}

bool recorder_name(struct recorder *recorder, int64_t patience_ns)
{
	struct session *session = &recorder->session;
	// A quick round comes first, so that giving up costs only the debug information.
	while (naming_collect(&recorder->naming, patience_ns)) {
		if (recorder->closing_rounds == 2)
			return true;
		naming_start(&recorder->naming, session, ++recorder->closing_rounds == 2 ? NAME_ALL_DEEPLY : NAME_ALL);
	}
	return false;
}

bool recorder_finish(struct recorder *recorder, struct error *err)
{
	session_add_fact(&recorder->session, "recorder_total_cpu_ns", "%" PRId64, clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	naming_abandon(&recorder->naming);
	return storage_finish(&recorder->storage, err);
}

struct recorder_progress recorder_progress(const struct recorder *recorder)
{
	const struct session *session = &recorder->session;
	struct recorder_progress progress = {
	        .elapsed_ns = recorder->is_stopped ? session->now_ns : probe_clock_ns() - session->origin_ns,
	        .lost_events = session->lost_events,
	        .lost_stacks = session->lost_stacks,
	        .end = recorder->end,
	        .remarks = session->remarks.items,
	        .cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
	        .gaps = session->gaps,
	        .has_overflowed = session->has_overflowed,
	        .unreported_switches = session->unreported_switches,
	};
	storage_progress(&recorder->storage, &progress);
	progress.memory_bytes =
	        resources_resident_bytes() + (recorder->storage.kind == STORAGE_RING ? progress.held_bytes : 0);
	return progress;
}

void recorder_free(struct recorder *recorder)
{
	struct session *session = &recorder->session;
	if (session->transport)
		transport_free(session->transport);
	VEC_FOR(active, &session->active)
		if (active->source->free && session->states[active->id])
			active->source->free(session->states[active->id]);
	buffer_cleanup(&session->remarks);
	spans_cleanup(&session->spans);
	idmap_cleanup(&session->words);
	kernel_features_cleanup(&session->kernel);
	cpus_cleanup(session);
	probes_cleanup(&session->probes);
	if (naming_discard(&recorder->naming))
		binaries_cleanup(&session->binaries);
	if (session->user_stacks)
		user_stacks_free(session->user_stacks);
	if (session->kernel_stacks)
		kernel_stacks_free(session->kernel_stacks);
	rings_cleanup(&session->rings);
	mapping_queue_cleanup(&session->mapping_queue);
	tasks_cleanup(&session->tasks);
	stack_tree_cleanup(&session->tree);
	ledger_cleanup(&session->ledger);
	// A save that is stuck may yet read the circular file.
	if (recorder->saving && !saving_free(recorder->saving))
		recorder->storage.circle = NULL;
	storage_cleanup(&recorder->storage);
	vec_free(&session->active);
	fd_cleanup(&session->epoll_fd);
	free(recorder);
}
