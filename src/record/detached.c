#include "record/detached.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"
#include "record/recording.h"

struct detached {
	const struct detached_plan *plan;
	struct recording recording;
	struct shortcut *shortcut;
	bool saving; // for the shortcut
};

// Nothing of the starter's stays in use: a script that reads its output would wait for as long as the recording runs.
static void leave_terminal(int kept_fd)
{
	int null_fd = open("/dev/null", O_RDWR);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null_fd, fd);
	close_range(STDERR_FILENO + 1, kept_fd - 1, 0);
	close_range(kept_fd + 1, ~0U, 0);
	signal(SIGHUP, SIG_IGN);
}

// At a logout, systemd may end every process that is in the user's units. So the recording asks for a unit of its own.
// If that fails, it goes on where it is.
static void leave_login(const char *name)
{
	SCOPED(buffer) struct buffer cgroups = {0};
	if (access("/run/systemd/system", F_OK) || !file_read_path("/proc/self/cgroup", &cgroups, 64 << 10) ||
	    !strstr(buffer_text(&cgroups), ":/user.slice/"))
		return;
	SCOPED(mem) char *pid = mem_printf("%d", getpid());
	SCOPED(mem) char *unit = mem_printf("wholetrace-%s-%s.scope", name, pid);
	// clang-format off
	char *const arguments[] = {
	        "/usr/bin/busctl", "--timeout=5", "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1",
	        "org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))",
	        unit, "fail", "1", "PIDs", "au", "1", pid, "0", NULL};
	// clang-format on
	pid_t child;
	if (!posix_spawn(&child, arguments[0], NULL, NULL, arguments, (char *[]){NULL}))
		waitpid(child, NULL, 0);
}

static void note_shortcut_save(void *context, const char *path, const struct recorder_saved *saved)
{
	struct detached *detached = context;
	SCOPED(mem)
	char *remark = saved->failed ? mem_printf("the shortcut could not save: %s", saved->error.text)
	                             : mem_printf("the shortcut saved %s", path);
	SET_TEXT(detached->recording.status.remark, remark);
	detached->saving = false;
}

static bool follow_shortcut(void *context, struct recording *recording, struct error *err)
{
	(void)err;
	struct detached *detached = context;
	if (!detached->shortcut || !shortcut_pressed(detached->shortcut))
		return true;
	SCOPED(mem) char *note = mem_printf("%s was pressed", detached->plan->shortcut->text);
	if (EXCHANGE(detached->saving, true)) {
		recorder_mark(recording->recorder, note);
		return true;
	}
	SCOPED(mem) char *path = outfile_dated_path(detached->plan->shortcut_folder, detached->plan->name);
	struct recorder_saved refused = {.failed = true};
	if (!recording_save(recording, path, note, 0, note_shortcut_save, detached, &refused.error))
		note_shortcut_save(detached, path, &refused);
	return true;
}

static bool open_shortcut(struct detached *detached, struct error *err)
{
	const struct detached_plan *plan = detached->plan;
	struct recording *recording = &detached->recording;
	SCOPED(mem) char *path = outfile_dated_path(plan->shortcut_folder, plan->name);
	SET_TEXT(recording->status.shortcut, plan->shortcut->text);
	SET_TEXT(recording->status.shortcut_folder, plan->shortcut_folder);
	return outfile_try(path, &recording->invoker, err) && shortcut_open(plan->shortcut, &detached->shortcut, err) &&
	       recording_wake_on(recording, shortcut_fd(detached->shortcut), err);
}

static bool begin(struct detached *detached, struct error *err)
{
	const struct detached_plan *plan = detached->plan;
	struct recording_plan inner = {plan->options,    plan->name,          plan->output,
	                               .detached = true, .context = detached, .on_tick = follow_shortcut};
	if (chdir("/"))
		return fail_os(err, "leaving the working folder");
	return recording_start(&detached->recording, &inner, err) && (!plan->shortcut || open_shortcut(detached, err));
}

static void record_detached(const struct detached_plan *plan, int starter_fd)
{
	struct detached detached = {plan};
	struct control_reply reply = {0};
	leave_terminal(starter_fd);
	leave_login(plan->name);
	reply.done = begin(&detached, &reply.error);
	reply.status = detached.recording.status;
	// If `start` was interrupted, its user does not expect a recording.
	if (reply.done && packet_send(starter_fd, &reply, sizeof(reply), -1)) {
		close(MOVE_FD(starter_fd));
		// Failures are in the status that the recording leaves.
		if (recording_run(&detached.recording, &reply.error))
			recording_finish(&detached.recording, &reply.error);
	}
	recording_cleanup(&detached.recording);
	shortcut_cleanup(&detached.shortcut);
	if (!reply.done)
		packet_send(starter_fd, &reply, sizeof(reply), -1);
}

bool detached_start(const struct detached_plan *plan, struct recording_status *status_out, struct error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_os(err, "starting the recorder");
	SCOPED(fd) int ours = ends[0];
	pid_t child = fork();
	if (!child) {
		// The second fork leaves no child for the caller to reap.
		int starter_fd = fcntl(ends[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 2);
		if (setsid() > 0 && !fork())
			record_detached(plan, starter_fd);
		_exit(0);
	}
	fd_cleanup(&ends[1]);
	if (child < 0)
		return fail_os(err, "starting the recorder");
	waitpid(child, NULL, 0);
	struct control_reply reply;
	if (TEMP_FAILURE_RETRY(recv(ours, &reply, sizeof(reply), 0)) != sizeof(reply))
		return fail(err, "the recorder died while it was starting");
	*status_out = reply.status;
	*err = reply.error;
	return reply.done;
}
