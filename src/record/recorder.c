#include "record/recorder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/units.h"
#include "record/clock.h"
#include "record/cpus.h"
#include "record/naming.h"
#include "record/setup.h"
#include "record/snapshot.h"
#include "record/spaces.h"

// The rings are read this often even if no probe asks, and the file is brought up to date this often.
#define DRAIN_EVERY_NS (50 * NS_PER_MS)
#define FLUSH_EVERY_NS (500 * NS_PER_MS)

struct recorder {
	struct session session;
	struct naming naming;
	int epoll_fd, fd, save_fd;
	int64_t flushed_ns; // by the probes' clock
	int64_t repaired_ns;
	int closing_rounds; // of naming
};

bool recorder_check(const struct record_options *options, struct error *err)
{
	return setup_check_options(options, err) && setup_check_privileges(err);
}

// A recorder that waits its turn among hundreds of busy threads loses their events. Each traced binary stays open.
static void claim_resources(int any_fd)
{
	enum {
		EXPECTED_FILES = 16384
	};
	setpriority(PRIO_PROCESS, 0, -20);
	prctl(PR_SET_NAME, RECORDER_NAME);
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}))
		return;
	// Once there are threads, each doubling of the descriptor table stops the process for 10 ms or more.
	SCOPED(fd) int last_fd = fcntl(any_fd, F_DUPFD_CLOEXEC, (int)MIN(files.rlim_max, EXPECTED_FILES) - 1);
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

	recorder->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (recorder->epoll_fd < 0 || epoll_ctl(recorder->epoll_fd, EPOLL_CTL_ADD, session->probes->doorbell_fd,
	                                        &(struct epoll_event){.events = EPOLLIN}))
		return fail_os(err, "watching the probes");
	VEC_FOR(active, &session->active)
		if (active->source->prepare && !active->source->prepare(session, err))
			return false;
	return probes_attach(session->probes, SOURCE_tasks, err) &&
	       cpus_open_mappings(session, recorder->epoll_fd, err);
}

static void add_start_time(struct session *session)
{
	char text[32];
	struct tm parts;
	int64_t wall_ns = clock_ns(CLOCK_REALTIME) - (probe_clock_ns() - session->origin_ns);
	strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", gmtime_r(&(time_t){wall_ns / NS_PER_S}, &parts));
	session_add_fact(session, "start_time", "%s.%06" PRId64 "Z", text, (int64_t)(wall_ns % NS_PER_S / NS_PER_US));
	session_add_fact(session, "start_since_boot_ns", "%" PRId64, session->origin_ns);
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
	add_start_time(session);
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
	recorder->epoll_fd = -1;
	session->options = options;
	tasks_init(&session->tasks);
	recorder->fd = fd = fd < 0 ? memfd_create("ring", MFD_CLOEXEC) : fd;
	recorder->save_fd = -1;
	claim_resources(fd);
	if (!trace_writer_create(fd, &session->writer, err))
		return false;
	session->tree.writer = session->writer;
	session->binaries.tree = &session->tree;
	if (!prepare(recorder, command, err) || !begin(recorder, err) || !trace_writer_flush(session->writer, err))
		return false;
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
	recorder->flushed_ns = now_ns;
}

static void add_checkpoint(struct session *session)
{
	TRACE_ADD(session->writer, checkpoint, .time_ns = session->now_ns, .lost_stacks = session->lost_stacks,
	          .cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID));
}

static void name_new_frames(struct recorder *recorder)
{
	struct session *session = &recorder->session;
	if (naming_collect(&recorder->naming, session->writer, 0))
		naming_start(&recorder->naming, &session->binaries, session->origin_ns, session->now_ns, false);
}

static bool flush(struct recorder *recorder, int64_t now_ns, struct error *err)
{
	struct session *session = &recorder->session;
	note_skipped_probes(recorder, now_ns);
	tasks_retire(session);
	name_new_frames(recorder);
	add_checkpoint(session);
	return trace_writer_flush(session->writer, err);
}

// True if `wake_fd` is readable.
static bool wait_for_work(struct recorder *recorder, int wake_fd, int64_t patience_ns)
{
	struct pollfd watched[] = {{recorder->epoll_fd, POLLIN}, {wake_fd, POLLIN}};
	ppoll(watched, COUNT_OF(watched), &(struct timespec){0, MAX(patience_ns, 0)}, NULL);
	if (watched[0].revents) {
		struct epoll_event events[64];
		epoll_wait(recorder->epoll_fd, events, COUNT_OF(events), 0);
		probes_clear_doorbell(recorder->session.probes);
	}
	return watched[1].revents;
}

bool recorder_run(struct recorder *recorder, int64_t duration_ns, int wake_fd, struct error *err)
{
	struct session *session = &recorder->session;
	int64_t now_ns = probe_clock_ns(), until_ns = now_ns + duration_ns;
	for (bool woken = false; !woken && now_ns < until_ns;) {
		int64_t pause_ns = session->rings.stalled ? 100 * NS_PER_US : DRAIN_EVERY_NS;
		woken = wait_for_work(recorder, wake_fd, MIN(pause_ns, until_ns - probe_clock_ns()));
		cpus_follow_hotplug(session, recorder->epoll_fd);
		now_ns = probe_clock_ns();
		session_drain(session, now_ns);
		VEC_FOR(active, &session->active)
			if (active->source->poll)
				active->source->poll(session);
		if (session->lost_processes && now_ns - recorder->repaired_ns >= FLUSH_EVERY_NS) {
			recorder->repaired_ns = now_ns;
			if (!snapshot_repair(session, err))
				return false;
		}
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

// UNBUILT: rotation, and saves beyond a plain copy.
void recorder_rotate_with(struct recorder *recorder, bool (*next_file)(void *context, int *fd_out, struct error *err),
                          void *context)
{
	(void)recorder, (void)next_file, (void)context;
}

bool recorder_save_begin(struct recorder *recorder, int fd, int64_t last_ns, struct error *err)
{
	(void)last_ns;
	recorder->save_fd = fd;
	add_checkpoint(&recorder->session);
	return trace_writer_flush(recorder->session.writer, err);
}

bool recorder_save_poll(struct recorder *recorder, int64_t patience_ns, struct recorder_saved *saved_out)
{
	(void)patience_ns;
	if (recorder->save_fd < 0)
		return false;
	usleep(20000);
	SCOPED(mem) char *path = mem_printf("/proc/self/fd/%d", recorder->fd);
	SCOPED(buffer) struct buffer bytes = {0};
	*saved_out = (struct recorder_saved){.duration_ns = recorder->session.now_ns};
	saved_out->failed = !file_read_path(path, &bytes, 1 << 30) ||
	                    !file_write(MOVE_FD(recorder->save_fd), bytes.items, bytes.count);
	saved_out->size_bytes = bytes.count;
	error_set(&saved_out->error, errno, false, "writing the trace");
	return true;
}

void recorder_save_hurry(struct recorder *recorder)
{
	(void)recorder;
}

static void show_event(void *context, enum event_id id, const void *event)
{
	struct session *session = context;
	session->hooks.on_event(session->hooks.context, session, id, event);
}

void recorder_hook(struct recorder *recorder, const struct recorder_hooks *hooks)
{
	struct trace_tap tap = {.visit = show_event, .context = &recorder->session};
	memcpy(tap.types, hooks->types, sizeof(tap.types));
	recorder->session.hooks = *hooks;
	trace_writer_tap(recorder->session.writer, &tap);
}

void recorder_stop(struct recorder *recorder)
{
	struct session *session = &recorder->session;
	// Without it, only the last run of such a thread is missing.
	if (session->records_switches)
		snapshot_note_running(session, &(struct error){0});
	int64_t end_ns = probe_clock_ns();
	session_drain_fully(session, end_ns);
	VEC_FOR(active, &session->active)
		if (active->source->stop)
			active->source->stop(session);
	spans_write_open(&session->spans, session->now_ns, session->writer);
	note_skipped_probes(recorder, end_ns);
	cpus_note_offline(session, end_ns);
	add_checkpoint(session);
	cpus_close_sources(session);
	probes_detach_all(session->probes);
	spaces_end_all_jit(session);
	if (session->records_switches)
		session_add_fact(session, "unreported_switches", "%" PRIu64, session->unreported_switches);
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
	while (naming_collect(&recorder->naming, session->writer, patience_ns)) {
		if (recorder->closing_rounds == 2)
			return true;
		naming_start(&recorder->naming, &session->binaries, session->origin_ns, session->now_ns,
		             ++recorder->closing_rounds == 2);
	}
	return false;
}

bool recorder_finish(struct recorder *recorder, struct error *err)
{
	session_add_fact(&recorder->session, "recorder_total_cpu_ns", "%" PRId64, clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	return trace_writer_finish(recorder->session.writer, err);
}

struct recorder_progress recorder_progress(const struct recorder *recorder)
{
	const struct session *session = &recorder->session;
	return (struct recorder_progress){
	        .elapsed_ns = probe_clock_ns() - session->origin_ns,
	        .events = trace_writer_event_count(session->writer),
	        .size_bytes = trace_writer_size_bytes(session->writer),
	        .lost_events = session->lost_events,
	        .lost_stacks = session->lost_stacks,
	        .held_ns = session->now_ns,
	        .held_bytes = trace_writer_size_bytes(session->writer),
	        .cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID),
	        .gaps = session->gaps,
	        .unreported_switches = session->unreported_switches,
	};
}

void recorder_free(struct recorder *recorder)
{
	struct session *session = &recorder->session;
	VEC_FOR(active, &session->active)
		if (active->source->free && session->states[active->id])
			active->source->free(session->states[active->id]);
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
	trace_writer_cleanup(&session->writer);
	vec_free(&session->active);
	fd_cleanup(&recorder->epoll_fd);
	free(recorder);
}
