#include "record/input/focus.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <xcb/xcb.h>

#include "base/file.h"
#include "control/invoker.h"
#include "record/clock.h"
#include "record/descriptors.h"

enum {
	MOST_ANCESTORS = 32,
	MOST_NEW_BYTES = 128 << 20,
	// The server tells of a change only to those who watch the window that gains or loses the focus.
	LOOK_EVERY_MS = 100,
	LEAST_PAUSE_US = 2000
};

struct watcher {
	xcb_connection_t *server;
	xcb_atom_t pid_atom;
	xcb_window_t watched;
};

// Returns the number of bytes.
static size_t read_property(const struct watcher *watcher, xcb_window_t window, xcb_atom_t name, void *out,
                            size_t most_bytes)
{
	xcb_get_property_cookie_t cookie =
	        xcb_get_property(watcher->server, 0, window, name, XCB_ATOM_ANY, 0, most_bytes / 4);
	SCOPED(mem) xcb_get_property_reply_t *reply = xcb_get_property_reply(watcher->server, cookie, NULL);
	if (!reply)
		return 0;
	size_t size_bytes = MIN((size_t)reply->value_len * (reply->format / 8), (size_t)reply->length * 4);
	size_bytes = MIN(size_bytes, most_bytes);
	memcpy(out, xcb_get_property_value(reply), size_bytes);
	return size_bytes;
}

static xcb_window_t parent_of(const struct watcher *watcher, xcb_window_t window)
{
	SCOPED(mem)
	xcb_query_tree_reply_t *tree =
	        xcb_query_tree_reply(watcher->server, xcb_query_tree(watcher->server, window), NULL);
	return tree ? tree->parent : XCB_NONE;
}

// The focus may be on a window inside the one that a program has named.
static void describe(const struct watcher *watcher, xcb_window_t window, struct focus_notice *notice)
{
	notice->window = window;
	for (int i = 0; window && i < MOST_ANCESTORS; i++, window = parent_of(watcher, window)) {
		// The instance, then the class.
		char names[256 + 2] = "";
		if (!read_property(watcher, window, XCB_ATOM_WM_CLASS, names, sizeof(names) - 2))
			continue;
		const char *class_name = names + strlen(names) + 1;
		memcpy(notice->class_name, class_name, strnlen(class_name, sizeof(notice->class_name) - 1));
		read_property(watcher, window, watcher->pid_atom, &notice->pid, sizeof(notice->pid));
		notice->window = window;
		return;
	}
}

static void watch_window(const struct watcher *watcher, xcb_window_t window, uint32_t events)
{
	if (window)
		xcb_change_window_attributes(watcher->server, window, XCB_CW_EVENT_MASK, &events);
}

static xcb_window_t find_focus(const struct watcher *watcher)
{
	SCOPED(mem)
	xcb_get_input_focus_reply_t *reply =
	        xcb_get_input_focus_reply(watcher->server, xcb_get_input_focus(watcher->server), NULL);
	return reply && reply->focus != XCB_INPUT_FOCUS_POINTER_ROOT ? reply->focus : XCB_NONE;
}

static void await_change(const struct watcher *watcher)
{
	xcb_flush(watcher->server);
	usleep(LEAST_PAUSE_US);
	xcb_generic_event_t *event = xcb_poll_for_event(watcher->server);
	if (!event)
		poll(&(struct pollfd){xcb_get_file_descriptor(watcher->server), POLLIN}, 1, LOOK_EVERY_MS);
	do
		free(event);
	while ((event = xcb_poll_for_event(watcher->server)));
}

// Returns when the server or the recorder has gone.
static void watch_server(int out_fd)
{
	static const char pid_name[] = "_NET_WM_PID";
	struct watcher watcher = {xcb_connect(NULL, NULL)};
	SCOPED(mem)
	xcb_intern_atom_reply_t *atom = xcb_intern_atom_reply(
	        watcher.server, xcb_intern_atom(watcher.server, 0, strlen(pid_name), pid_name), NULL);
	watcher.pid_atom = atom ? atom->atom : XCB_NONE;
	for (struct focus_notice last = {0};; await_change(&watcher)) {
		xcb_window_t window = find_focus(&watcher);
		if (xcb_connection_has_error(watcher.server))
			return;
		if (window == watcher.watched)
			continue;
		struct focus_notice notice = {probe_clock_ns(), FOCUS_MOVED};
		watch_window(&watcher, EXCHANGE(watcher.watched, window), 0);
		watch_window(&watcher, window, XCB_EVENT_MASK_FOCUS_CHANGE);
		describe(&watcher, window, &notice);
		if (EXCHANGE(last, notice).window != notice.window && !file_write(out_fd, &notice, sizeof(notice)))
			return;
	}
}

static bool give_up_powers(const struct invoker *invoker, pid_t parent)
{
	SCOPED(buffer) struct buffer pages = {0};
	if (!file_read_path("/proc/self/statm", &pages, 256))
		return false;
	rlim_t most_bytes = strtoull(buffer_text(&pages), NULL, 10) * getpagesize() + MOST_NEW_BYTES;
	return !setrlimit(RLIMIT_AS, &(struct rlimit){most_bytes, most_bytes}) && !setpriority(PRIO_PROCESS, 0, 0) &&
	       invoker_become(invoker, &(struct error){0}) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_NAME, "wholetrace-x11") && !prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent;
}

bool focus_start(struct focus *focus, struct error *err)
{
	struct invoker invoker;
	int ends[2];
	if (!invoker_find(&invoker, err))
		return false;
	if (pipe2(ends, O_CLOEXEC))
		return fail_os(err, "making a pipe");
	SCOPED(fd) int read_fd = ends[0];
	SCOPED(fd) int write_fd = ends[1];
	pid_t parent = getpid(), child = fork();
	if (!child) {
		descriptors_keep_only(&write_fd, 1);
		// The library prints a server's complaints, which must not go to whatever is opened next.
		for (int fd = 0; fd >= 0 && fd < STDERR_FILENO;)
			fd = open("/dev/null", O_RDWR | O_CLOEXEC);
		if (give_up_powers(&invoker, parent))
			watch_server(write_fd);
		_exit(0);
	}
	if (child < 0)
		return fail_os(err, "starting the process that asks the X server");
	fcntl(read_fd, F_SETFL, O_NONBLOCK);
	*focus = (struct focus){child, MOVE_FD(read_fd)};
	return true;
}

bool focus_read(struct focus *focus, struct focus_notice *notice_out)
{
	if (!focus->child)
		return false;
	ssize_t size = read(focus->fd, notice_out, sizeof(*notice_out));
	if (size < 0)
		return false;
	notice_out->news = FOCUS_MOVED;
	notice_out->class_name[sizeof(notice_out->class_name) - 1] = '\0';
	if (size != sizeof(*notice_out)) {
		*notice_out = (struct focus_notice){probe_clock_ns(), FOCUS_NO_SERVER};
		focus_cleanup(focus);
	}
	return true;
}

void focus_cleanup(struct focus *focus)
{
	if (!focus->child)
		return;
	kill(focus->child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(focus->child, NULL, 0));
	close(focus->fd);
	*focus = (struct focus){0};
}
