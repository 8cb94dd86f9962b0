#include "record/recording.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "record/requests.h"

#define FINISH_STEP_NS (100 * NS_PER_MS)

const char *recording_end_text(enum recording_end end)
{
	static const char *const texts[] = {
	        [ENDED_NOT] = "it failed",
	        [ENDED_BY_SIGNAL] = "it got a signal",
	        [ENDED_BY_SUBJECT] = "its processes ended",
	        [ENDED_BY_TIME] = "its time was up",
	        [ENDED_BY_SIZE] = "the file reached its size limit",
	        [ENDED_BY_DISK] = "the disk is nearly full",
	        [ENDED_BY_STOP] = "",
	        [ENDED_BY_CANCEL] = "",
	};
	return texts[end];
}

bool recording_wake_on(struct recording *recording, int fd, struct error *err)
{
	return !epoll_ctl(recording->wake_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) ||
	       fail_os(err, "watching a descriptor");
}

static bool open_output(struct recording *recording, struct error *err)
{
	const struct recording_plan *plan = &recording->plan;
	if (!plan->output)
		return true;
	struct stat status;
	if ((plan->detached || plan->options->file_mode != FILE_STOP) && !stat(plan->output, &status) &&
	    (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)))
		return fail_usage(err, "%s is a pipe or a device, and this recording needs a file", plan->output);
	// A ring may run for weeks, and should not leave an empty file there meanwhile.
	if (plan->detached && plan->options->ring_bytes)
		return outfile_try(plan->output, &recording->invoker, err);
	return outfile_open(plan->output, &recording->invoker, &recording->output, err);
}

bool recording_start(struct recording *recording, const struct recording_plan *plan, struct error *err)
{
	const struct record_options *options = plan->options;
	recording->plan = *plan;
	recording->output.fd = recording->folder_fd = -1;
	recording->wake_fd = epoll_create1(EPOLL_CLOEXEC);
	recording->rotation = (struct rotation){&recording->output, plan->output, options->keep_files};
	// The output comes before the signals are blocked, since opening a pipe waits for its reader.
	if (!invoker_find(&recording->invoker, err) || !open_output(recording, err) ||
	    !endings_open(&recording->endings, options, plan->command, &recording->invoker, err) ||
	    !recording_wake_on(recording, recording->endings.epoll_fd, err))
		return false;
	// In the foreground, a read-only /run costs only `mark`, `save` and `status`.
	if (!requests_open(recording, err) && plan->detached)
		return false;
	struct recorder_command command = {recording->endings.launch.pid, recording->invoker.uid, plan->command,
	                                   plan->hooks};
	if (!recorder_start(options, command, options->ring_bytes ? -1 : recording->output.fd, &recording->recorder,
	                    err))
		return false;
	if (options->file_mode == FILE_ROTATE)
		recorder_rotate_with(recording->recorder, rotation_next_file, &recording->rotation);
	requests_update_status(recording, RECORDING_RUNNING);
	return true;
}

bool recording_save(struct recording *recording, const char *path, const char *note, int64_t from_ns,
                    save_handler *done, void *context, struct error *err)
{
	if (!saves_add_file(&recording->saves, path, &recording->invoker, from_ns, done, context, err))
		return false;
	if (note && recording->status.state == RECORDING_RUNNING)
		recorder_mark(recording->recorder, note);
	return true;
}

static enum recording_end find_end(const struct recording *recording)
{
	int64_t duration_ns = recording->plan.options->duration_ns;
	enum recorder_end own = recorder_progress(recording->recorder).end;
	return recording->end                              ? recording->end
	       : recording->endings.interruptions          ? ENDED_BY_SIGNAL
	       : endings_subject_gone(&recording->endings) ? ENDED_BY_SUBJECT
	       : own                                       ? (own == END_SIZE_LIMIT ? ENDED_BY_SIZE : ENDED_BY_DISK)
	       : duration_ns && recording->status.age_ns >= duration_ns ? ENDED_BY_TIME
	                                                                : ENDED_NOT;
}

static bool run_until_end(struct recording *recording, struct error *err)
{
	const struct recording_plan *plan = &recording->plan;
	int64_t duration_ns = plan->options->duration_ns ? plan->options->duration_ns : INT64_MAX;
	for (;;) {
		endings_take_news(&recording->endings);
		requests_update_status(recording, RECORDING_RUNNING);
		requests_serve(recording);
		if (plan->on_tick && !plan->on_tick(plan->context, recording, err))
			return false;
		saves_advance(&recording->saves, recording->recorder, 0);
		if ((recording->end = find_end(recording)))
			return true;
		if (!recorder_run(recording->recorder, MIN(duration_ns - recording->status.age_ns, RECORDING_TICK_NS),
		                  recording->wake_fd, err))
			return false;
	}
}

bool recording_run(struct recording *recording, struct error *err)
{
	recording->ran = true;
	bool recorded = run_until_end(recording, err);
	recorder_stop(recording->recorder);
	requests_update_status(recording, RECORDING_FINISHING);
	if (!recorded)
		recording->failure = *err;
	return recorded;
}

// The wait for the saves and names that are still due, during which signals and requests are heard.
struct closing {
	struct recording *recording;
	int interruptions; // before it began
	int steps;
};

// False once there is a reason to hurry.
static bool closing_step(struct closing *closing)
{
	struct recording *recording = closing->recording;
	if (++closing->steps == NS_PER_S / FINISH_STEP_NS && recording->plan.on_slow_finish)
		recording->plan.on_slow_finish(recording->plan.context);
	endings_take_news(&recording->endings);
	requests_serve(recording);
	return recording->endings.interruptions == closing->interruptions && recording->end != ENDED_BY_CANCEL;
}

static bool save_ring(struct closing *closing, int fd, struct error *err)
{
	struct recording *recording = closing->recording;
	struct recorder_saved saved;
	if (!recorder_save_begin(recording->recorder, fd, 0, err))
		return false;
	while (!recorder_save_poll(recording->recorder, FINISH_STEP_NS, &saved))
		if (!closing_step(closing))
			recorder_save_hurry(recording->recorder);
	if (saved.failed)
		*err = saved.error;
	else
		saved_to_status(&saved, &recording->status);
	return !saved.failed;
}

static bool commit(struct recording *recording, struct error *err)
{
	struct outfile *output = &recording->output;
	SCOPED(mem) char *path = outfile_whole_path(output->path);
	if (!outfile_commit(output, err))
		return false;
	SET_TEXT(recording->status.file, path);
	return true;
}

static bool finish_file(struct closing *closing, struct error *err)
{
	struct recording *recording = closing->recording;
	while (!recorder_name(recording->recorder, FINISH_STEP_NS) && closing_step(closing))
		continue;
	if (!recorder_finish(recording->recorder, err))
		return false;
	requests_update_status(recording, RECORDING_FINISHING);
	return recording->end == ENDED_BY_CANCEL || commit(recording, err);
}

// What cannot go where it was asked for waits in the runtime folder for `stop`.
static bool park_ring(struct closing *closing, struct error *err)
{
	struct recording *recording = closing->recording;
	SCOPED(fd)
	int fd = registry_open_parked(recording->folder_fd, recording->claim.name, O_RDWR | O_CREAT | O_TRUNC);
	if (fd < 0)
		return fail_os(err, "keeping the ring in the runtime folder");
	return recording->status.parked = save_ring(closing, fd, err);
}

// A pipe is filled from this thread, which can give up on its reader.
static bool write_ring(struct closing *closing, struct outfile *output, struct error *err)
{
	if (output->written_path)
		return save_ring(closing, output->fd, err);
	SCOPED(fd) int held_fd = memfd_create("trace", MFD_CLOEXEC);
	return (held_fd >= 0 || fail_os(err, "making room for the trace")) && save_ring(closing, held_fd, err) &&
	       outfile_copy(output, held_fd, err);
}

static bool finish_ring(struct closing *closing, struct error *err)
{
	struct recording *recording = closing->recording;
	const struct recording_plan *plan = &recording->plan;
	struct outfile *output = &recording->output;
	if (!plan->output)
		return !plan->detached || park_ring(closing, err);
	if (!plan->detached || outfile_open(plan->output, &recording->invoker, output, err)) {
		requests_update_status(recording, RECORDING_FINISHING);
		if (write_ring(closing, output, err) && commit(recording, err))
			return true;
	}
	outfile_discard(output);
	recording->failure = *err;
	SET_TEXT(recording->status.file, "");
	if (plan->detached)
		return park_ring(closing, err);
	if (recording->claim.held)
		park_ring(closing, &(struct error){0});
	return false;
}

static bool finish_trace(struct closing *closing, struct error *err)
{
	struct recording *recording = closing->recording;
	return recording->end == ENDED_BY_CANCEL ||
	       (recording->plan.options->ring_bytes ? finish_ring(closing, err) : finish_file(closing, err));
}

bool recording_finish(struct recording *recording, struct error *err)
{
	struct closing closing = {recording, recording->endings.interruptions};
	while (!saves_advance(&recording->saves, recording->recorder, FINISH_STEP_NS))
		if (!closing_step(&closing))
			recorder_save_hurry(recording->recorder);
	if (finish_trace(&closing, err))
		return true;
	recording->failure = *err;
	return false;
}

void recording_withdraw(struct recording *recording)
{
	recorder_cleanup(&recording->recorder);
	recording->recorder = NULL;
	saves_cleanup(&recording->saves);
	if (!recording->ran || recording->end == ENDED_BY_CANCEL) {
		outfile_discard(&recording->output);
		rotation_discard(&recording->rotation);
	}
	requests_close(recording);
}

void recording_cleanup(struct recording *recording)
{
	if (!recording->plan.options)
		return;
	recording_withdraw(recording);
	outfile_cleanup(&recording->output);
	rotation_cleanup(&recording->rotation);
	fd_cleanup(&recording->folder_fd);
	endings_cleanup(&recording->endings);
	fd_cleanup(&recording->wake_fd);
}
