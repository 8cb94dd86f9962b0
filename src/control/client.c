#include "control/client.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/buffer.h"
#include "control/exchange.h"
#include "control/leftovers.h"
#include "control/registry.h"

enum {
	DEATH_PATIENCE_MS = 10000
};

bool client_open(struct client *client, struct error *err)
{
	client->folder_fd = -1;
	return registry_open(&client->folder_fd, err) && invoker_find(&client->invoker, err);
}

void client_cleanup(struct client *client)
{
	fd_cleanup(&client->folder_fd);
}

// As they were last written.
static void read_all(const struct client *client, struct status_list *list)
{
	SCOPED(name_list) struct name_list names = {0};
	registry_list(client->folder_fd, &names);
	VEC_FOR(name, &names) {
		vec_reserve(list, 1);
		list->count += registry_read(client->folder_fd, *name, &list->items[list->count]);
	}
}

static void dismiss_crashed(const struct client *client, const char *spared_name)
{
	SCOPED(vec) struct status_list list = {0};
	read_all(client, &list);
	VEC_FOR(status, &list)
		if (status->state == RECORDING_CRASHED && strcmp(status->name, spared_name) != 0)
			leftover_dismiss(client, status);
}

// Asks the recorder, which also waits out one that is dying. False if the recording has gone.
static bool refresh(const struct client *client, struct recording_status *status)
{
	struct error err;
	if (is_leftover(status) || (status->version && status->state == RECORDING_STARTING))
		return true;
	if (exchange(client->folder_fd, status->name, CONTROL_STATUS, NULL, -1, status, &err))
		return true;
	struct recording_status written;
	if (!registry_read(client->folder_fd, status->name, &written))
		return false;
	*status = written;
	if (err.os_code != ESRCH && !is_leftover(status)) {
		status->state = RECORDING_SILENT;
		SET_TEXT(status->remark, err.text);
	}
	return true;
}

void client_list(const struct client *client, const char *name, struct status_list *list)
{
	SCOPED(vec) struct status_list written = {0};
	read_all(client, &written);
	VEC_FOR(status, &written) {
		if ((name && strcmp(name, status->name) != 0) || !refresh(client, status))
			continue;
		if (status->state == RECORDING_CRASHED)
			leftover_dismiss(client, status);
		else
			vec_push(list, *status);
	}
}

static bool check_note(const char *text, struct error *err)
{
	return !text || strlen(text) <= LONGEST_NOTE_BYTES ||
	       fail_usage(err, "the note is longer than %dK", LONGEST_NOTE_BYTES >> 10);
}

bool client_mark(const struct client *client, const char *text, size_t *count_out, struct error *err)
{
	*count_out = 0;
	if (!check_note(text, err))
		return false;
	dismiss_crashed(client, "");
	SCOPED(vec) struct status_list list = {0};
	read_all(client, &list);
	// All are sent first, so that a recorder which is stuck does not make the note late in the others.
	SCOPED(vec) VEC(struct exchange) sent = {0};
	VEC_FOR(status, &list)
		if (status->state == RECORDING_RUNNING)
			vec_push(&sent, exchange_send(client->folder_fd, status->name, CONTROL_MARK, text, -1));
	bool reached_all = true;
	VEC_FOR(one, &sent) {
		struct error why;
		if (exchange_finish(one, &(struct recording_status){0}, &why)) {
			++*count_out;
		} else if (why.os_code != ESRCH) {
			*err = why;
			reached_all = false;
		}
	}
	return reached_all;
}

// Of several, one that runs comes before one that has ended, and a detached one before one in the foreground.
static int rank(const struct recording_status *status)
{
	return !strcmp(status->name, DEFAULT_RECORDING_NAME) ? 4
	       : status->foreground                          ? !is_leftover(status)
	                                                     : 3 - is_leftover(status);
}

static const struct recording_status *likeliest(const struct status_list *list)
{
	const struct recording_status *best = NULL;
	int best_rank = -1;
	VEC_FOR(status, list) {
		if (rank(status) >= best_rank)
			best = rank(status) > best_rank ? status : NULL;
		best_rank = MAX(best_rank, rank(status));
	}
	return best;
}

static bool fail_to_choose(const struct status_list *list, const char *name, struct error *err)
{
	SCOPED(buffer) struct buffer names = {0};
	VEC_FOR(status, list)
		buffer_printf(&names, "%s%s", names.count ? ", " : "", status->name);
	if (!list->count)
		return fail(err, "no recording is running: 'sudo wholetrace start' begins one");
	return name ? fail(err, "there is no recording named '%s': choose from %s", name, buffer_text(&names))
	            : fail_usage(err, "there are several recordings: name one of %s", buffer_text(&names));
}

// Also clears what the other recordings left if they crashed.
static bool choose(const struct client *client, const char *name, struct recording_status *status, struct error *err)
{
	if (name && !registry_check_name(name, err))
		return false;
	SCOPED(vec) struct status_list list = {0};
	read_all(client, &list);
	const struct recording_status *chosen = name ? NULL : likeliest(&list);
	VEC_FOR(listed, &list)
		if (name && !strcmp(listed->name, name))
			chosen = listed;
	if (!chosen)
		return fail_to_choose(&list, name, err);
	*status = *chosen;
	if (!refresh(client, status))
		return fail(err, "the recording '%s' has just ended", status->name);
	dismiss_crashed(client, status->name);
	return true;
}

// A pipe is filled from here, so that a reader who stops holds up only this command.
static bool save_to(const struct client *client, const char *name, const char *note, struct outfile *output,
                    struct recording_status *trace_out, struct error *err)
{
	SCOPED(fd) int held_fd = output->written_path ? -1 : memfd_create("trace", MFD_CLOEXEC);
	if (!output->written_path && held_fd < 0)
		return fail_os(err, "making room for the trace");
	return exchange(client->folder_fd, name, CONTROL_SAVE, note, held_fd < 0 ? output->fd : held_fd, trace_out,
	                err) &&
	       (held_fd < 0 || outfile_copy(output, held_fd, err)) && outfile_commit(output, err);
}

// Saves from a running recording, or moves the trace of one that has ended.
static bool deliver(const struct client *client, const struct recording_status *status, const char *path,
                    const char *note, struct recording_status *trace_out, struct error *err)
{
	SCOPED(mem) char *dated_path = path ? NULL : outfile_dated_path(NULL, status->name);
	SCOPED(outfile) struct outfile output;
	*trace_out = *status;
	if (!outfile_open(path ? path : dated_path, &client->invoker, &output, err))
		return false;
	if (!(is_leftover(status) ? leftover_move(client, status, &output, err)
	                          : save_to(client, status->name, note, &output, trace_out, err))) {
		outfile_discard(&output);
		return fail_while(err, "saving %s", output.path);
	}
	SET_TEXT(trace_out->name, status->name);
	SET_TEXT(trace_out->file, output.path);
	return true;
}

static bool is_own_file(const struct recording_status *status, const char *path)
{
	return outfile_is_same(path, status->file) || outfile_is_same(path, status->output);
}

static bool collect(const struct client *client, const struct recording_status *status, const char *path,
                    struct recording_status *trace_out, struct error *err)
{
	if (!leftover_has_trace(status)) {
		leftover_clear(client, status);
		return status->state == RECORDING_ENDED
		               ? fail(err, "the recording '%s' failed: %s", status->name, status->remark)
		               : fail(err, "the recording '%s' was killed or crashed, and its ring is gone",
		                      status->name);
	}
	*trace_out = *status;
	bool moves = status->parked || (path && status->mode != MODE_ROTATE && !outfile_is_same(path, status->file));
	if (moves && !deliver(client, status, path, NULL, trace_out, err))
		return fail_while(err, "the trace waits for another 'wholetrace stop %s'", status->name);
	leftover_clear(client, status);
	return true;
}

bool client_save(const struct client *client, const char *name, const char *path, const char *note,
                 struct recording_status *trace_out, struct error *err)
{
	struct recording_status status = {0};
	if (!check_note(note, err) || !choose(client, name, &status, err))
		return false;
	if (is_leftover(&status) && !leftover_has_trace(&status))
		return collect(client, &status, path, trace_out, err);
	if (is_leftover(&status))
		return fail(err, "the recording '%s' is over: 'wholetrace stop %s -o FILE' collects its trace",
		            status.name, status.name);
	if (path && *status.file && is_own_file(&status, path))
		return fail_usage(err, "'%s' is recording to %s: save to another file", status.name, path);
	return deliver(client, &status, path, note, trace_out, err);
}

// It is dropped only once its trace is safe.
static bool stop_ring(const struct client *client, struct recording_status *status, const char *path, const char *note,
                      struct recording_status *trace_out, struct error *err)
{
	if (!deliver(client, status, path || !*status->output ? path : status->output, note, trace_out, err))
		return fail_while(err, "'%s' was not stopped", status->name);
	return client_cancel(client, status->name, err) || fail_while(err, "%s is saved, but", trace_out->file);
}

bool client_stop(const struct client *client, const char *name, const char *path, const char *note,
                 struct recording_status *trace_out, struct error *err)
{
	struct recording_status status = {0};
	if (!check_note(note, err) || !choose(client, name, &status, err))
		return false;
	if (path && status.mode == MODE_ROTATE && !is_own_file(&status, path))
		return fail_usage(
		        err, "'%s' writes several files: stop it without -o, and join them with 'wholetrace merge'",
		        status.name);
	if (is_leftover(&status))
		return collect(client, &status, path, trace_out, err);
	bool running = status.state != RECORDING_FINISHING && !status.foreground;
	if (running && status.mode == MODE_RING)
		return stop_ring(client, &status, path, note, trace_out, err);
	if (running && path && !is_own_file(&status, path) && !outfile_try(path, &client->invoker, err))
		return fail_while(err, "'%s' was not stopped", status.name);
	if (running && note && !exchange(client->folder_fd, status.name, CONTROL_MARK, note, -1, &status, err))
		return false;
	return exchange(client->folder_fd, status.name, CONTROL_STOP, NULL, -1, &status, err) &&
	       collect(client, &status, path, trace_out, err);
}

// The lock is looked at again after the process is pinned, so that a reused id cannot be hit.
static bool kill_recorder(const struct client *client, struct recording_status *status, struct error *err)
{
	struct recording_status now;
	SCOPED(fd) int fd = (int)syscall(SYS_pidfd_open, status->pid, 0);
	if (!registry_read(client->folder_fd, status->name, &now) || is_leftover(&now))
		return true;
	if (fd < 0 || now.pid != status->pid || syscall(SYS_pidfd_send_signal, fd, SIGKILL, NULL, 0))
		return fail(err, "the recording '%s' does not answer, and cannot be killed from here", status->name);
	return poll(&(struct pollfd){fd, POLLIN}, 1, DEATH_PATIENCE_MS) > 0 ||
	       fail(err, "the recording '%s' was killed, but is stuck in the kernel: see process %d", status->name,
	            status->pid);
}

bool client_cancel(const struct client *client, const char *name, struct error *err)
{
	struct recording_status status = {0};
	if (!choose(client, name ? name : DEFAULT_RECORDING_NAME, &status, err))
		return false;
	if (!is_leftover(&status)) {
		bool asks = status.state != RECORDING_SILENT || status.foreground;
		if (asks && exchange(client->folder_fd, status.name, CONTROL_CANCEL, NULL, -1, &status, err))
			return true;
		if (status.foreground || !kill_recorder(client, &status, err))
			return false;
	}
	if (leftover_has_trace(&status) && !status.parked)
		leftover_dismiss(client, &status);
	else
		leftover_clear(client, &status);
	return true;
}

bool client_free_name(const struct client *client, const char *name, struct error *err)
{
	struct recording_status status, kept;
	dismiss_crashed(client, "");
	if (!registry_read(client->folder_fd, name, &status) || !refresh(client, &status) || !is_leftover(&status))
		return true;
	kept = status;
	if (status.parked && !deliver(client, &status, NULL, NULL, &kept, err))
		return fail_while(err, "an earlier '%s' left a trace, which 'stop' saves and 'cancel' drops", name);
	leftover_dismiss(client, &kept);
	return true;
}
