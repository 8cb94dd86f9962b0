#include "record/requests.h"

#include <sys/stat.h>

#include "record/choice.h"

enum {
	MOST_NAMESAKES = 1000
};

// Never the name of a detached recording, whose trace may be waiting for `stop`.
static bool claim_free_name(struct recording *recording, struct error *err)
{
	const char *stem = recording->plan.name;
	for (int number = 1; number <= MOST_NAMESAKES; number++) {
		SCOPED(mem) char *name = number == 1 ? mem_strdup(stem) : mem_printf("%s-%d", stem, number);
		struct recording_status other;
		if (registry_read(recording->folder_fd, name, &other) &&
		    !(other.foreground && other.state == RECORDING_CRASHED))
			continue;
		if (claim_take(recording->folder_fd, name, &recording->claim, err))
			return true;
		if (err->os_code != EBUSY)
			return false;
	}
	return fail(err, "too many recordings are named %s", stem);
}

static void describe_choice(const struct record_options *options, struct recording_status *status)
{
	SCOPED(buffer) struct buffer text = {0};
	SCOPED(kernel_features) struct kernel_features kernel = {0};
	struct source_choice choice = {0}, wanted = choice_wanted(options);
	struct error err; // the recorder meets it again
	if (kernel_features_read(&kernel, &err))
		choice_make(options, &kernel, &choice, &text, &err);
	SET_TEXT(status->left_out, buffer_text(&text));
	text.count = 0;
	choice_list(choice.sources & wanted.sources, &text);
	SET_TEXT(status->sources, buffer_text(&text));
	text.count = 0;
	choice_list(choice.stacks, &text);
	SET_TEXT(status->stacks, buffer_text(&text));
	text.count = 0;
	VEC_FOR(pid, &options->pids)
		buffer_printf(&text, "%s%d", text.count ? "," : "pid ", *pid);
	SET_TEXT(status->scope, options->only_command ? "command" : text.count ? buffer_text(&text) : "machine");
}

static void describe(struct recording *recording)
{
	static const enum recording_mode modes[] = {
	        [FILE_STOP] = MODE_FILE, [FILE_CIRCULAR] = MODE_CIRCULAR, [FILE_ROTATE] = MODE_ROTATE};
	const struct record_options *options = recording->plan.options;
	struct recording_status *status = &recording->status;
	status->version = PROTOCOL_VERSION;
	status->pid = getpid();
	status->foreground = !recording->plan.detached;
	status->mode = options->ring_bytes ? MODE_RING : modes[options->file_mode];
	status->limit_bytes = options->ring_bytes       ? options->ring_bytes
	                      : options->max_size_bytes ? options->max_size_bytes
	                                                : DEFAULT_MAX_SIZE_BYTES;
	describe_choice(options, status);
	SCOPED(mem) char *output = recording->plan.output ? outfile_whole_path(recording->plan.output) : NULL;
	SET_TEXT(status->output, output ? output : "");
}

bool requests_open(struct recording *recording, struct error *err)
{
	describe(recording);
	if (!registry_open(&recording->folder_fd, err) ||
	    !(recording->plan.detached ? claim_take(recording->folder_fd, recording->plan.name, &recording->claim, err)
	                               : claim_free_name(recording, err)))
		return false;
	SET_TEXT(recording->status.name, recording->claim.name);
	if (!claim_write(&recording->claim, &recording->status))
		return fail_os(err, "registering the recording '%s'", recording->claim.name);
	return listener_open(&recording->claim, &recording->listener, err) &&
	       recording_wake_on(recording, listener_fd(recording->listener), err);
}

static void take_progress(struct recording_status *status, const struct recorder_progress *progress, bool running)
{
	if (running) {
		status->age_ns = progress->elapsed_ns;
		status->held_ns = progress->held_ns;
	}
	if (status->state == RECORDING_STARTING)
		status->setup_cpu_ns = progress->cpu_ns;
	status->cpu_ns = progress->cpu_ns - status->setup_cpu_ns;
	status->size_bytes = (int64_t)progress->held_bytes;
	status->memory_bytes = (int64_t)progress->memory_bytes;
	status->events = (int64_t)progress->events;
	status->lost_events = (int64_t)progress->lost_events;
	status->lost_stacks = (int64_t)progress->lost_stacks;
	status->unreported_switches = (int64_t)progress->unreported_switches;
	status->gaps = (int64_t)progress->gaps;
	status->has_overflowed = progress->has_overflowed;
}

// True if it is another file than before.
static bool take_file(struct recording_status *status, const struct outfile *output)
{
	struct stat file;
	if (!output->written_path || fstat(output->fd, &file) ||
	    EXCHANGE(status->file_inode, file.st_ino) == file.st_ino)
		return false;
	SCOPED(mem) char *path = outfile_whole_path(output->written_path);
	SET_TEXT(status->file, path);
	return true;
}

void requests_update_status(struct recording *recording, enum recording_state state)
{
	struct recording_status *status = &recording->status;
	struct recorder_progress progress = recorder_progress(recording->recorder);
	take_progress(status, &progress, state == RECORDING_RUNNING);
	SET_TEXT(status->shortfalls, progress.remarks ? progress.remarks : "");
	bool changed = take_file(status, &recording->output);
	if (EXCHANGE(status->state, state) != state || changed)
		claim_write(&recording->claim, status);
}

static bool take_end(struct recording *recording, struct caller *caller, struct error *err)
{
	if (!recording->plan.detached)
		return fail(err, "'%s' runs in the foreground: end it with Ctrl-C there, or with 'kill %d'",
		            recording->status.name, getpid());
	if (caller->request.verb == CONTROL_CANCEL)
		recording->end = ENDED_BY_CANCEL;
	else if (!recording->end)
		recording->end = ENDED_BY_STOP;
	vec_push(&recording->enders, caller);
	return true;
}

// On success the caller has been answered or taken over.
static bool take_request(struct recording *recording, struct caller *caller, struct error *err)
{
	const struct control_request *request = &caller->request;
	if (request->verb == CONTROL_STOP || request->verb == CONTROL_CANCEL)
		return take_end(recording, caller, err);
	if (request->verb != CONTROL_STATUS && recording->status.state != RECORDING_RUNNING) {
		fail(err, "'%s' has just ended", recording->status.name);
		err->os_code = ESRCH;
		return false;
	}
	if (request->verb != CONTROL_STATUS && *request->text)
		recorder_mark(recording->recorder, request->text);
	if (request->verb == CONTROL_SAVE)
		saves_add_caller(&recording->saves, caller);
	else
		caller_reply(caller, &recording->status, NULL);
	return true;
}

void requests_serve(struct recording *recording)
{
	enum {
		MOST_AT_ONCE = 16 // so that the rings are read in between
	};
	struct error err;
	struct caller *caller;
	for (int i = 0; recording->listener && i < MOST_AT_ONCE && (caller = listener_next(recording->listener)); i++)
		if (!take_request(recording, caller, &err))
			caller_reply(caller, &recording->status, &err);
	VEC_FOR(ender, &recording->enders)
		caller_reassure(*ender);
}

void requests_close(struct recording *recording)
{
	struct recording_status *status = &recording->status;
	bool failed = *recording->failure.text;
	if ((recording->plan.detached || status->parked) && recording->ran && recording->end != ENDED_BY_CANCEL) {
		status->state = RECORDING_ENDED;
		SET_TEXT(status->remark, failed ? recording->failure.text : recording_end_text(recording->end));
		claim_write(&recording->claim, status);
		claim_leave(&recording->claim);
	}
	claim_cleanup(&recording->claim);
	VEC_FOR(ender, &recording->enders)
		caller_reply(*ender, status, NULL);
	vec_free(&recording->enders);
	listener_cleanup(&recording->listener);
	recording->listener = NULL;
}
