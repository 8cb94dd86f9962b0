#include "record/boot/systemd.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/spawn.h"
#include "base/units.h"
#include "record/boot/files.h"

enum {
	PATIENCE_SECONDS = 100, // more than our units may take to stop
	MOST_OUTPUT_BYTES = 256 << 20
};

static bool read_back(int fd, struct buffer *out)
{
	return !lseek(fd, 0, SEEK_SET) && file_read_rest(fd, out, MOST_OUTPUT_BYTES);
}

bool systemd_run(const char *const *arguments, struct buffer *out, struct error *err)
{
	if (!boot_root_is_live())
		return fail(err, "%s is not run for a system in a folder", *arguments);
	SCOPED(fd) int out_fd = memfd_create("output", MFD_CLOEXEC), error_fd = memfd_create("errors", MFD_CLOEXEC);
	pid_t pid =
	        out_fd < 0 || error_fd < 0 ? 0 : spawn_apart(*arguments, (char *const *)arguments, out_fd, error_fd);
	if (!pid)
		return fail_os(err, "running %s", *arguments);
	SCOPED(fd) int child_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){child_fd, POLLIN}, 1, PATIENCE_SECONDS * 1000)) <= 0) {
		kill(pid, SIGKILL);
		return fail(err, "%s did not end within %d s", *arguments, PATIENCE_SECONDS);
	}
	int status = 0;
	waitpid(pid, &status, 0);
	if (!status)
		return !out || read_back(out_fd, out) || fail_os(err, "reading the output of %s", *arguments);
	SCOPED(buffer) struct buffer message = {0};
	read_back(error_fd, &message);
	const char *text = buffer_text(&message);
	return fail(err, "%s failed: %.*s", *arguments, (int)strcspn(text, "\n"), text);
}

void systemd_notify_ready(void)
{
	static const char ready[] = "READY=1";
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = {AF_UNIX};
	if (!path || strlen(path) >= sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, strlen(path));
	if (*path == '@')
		address.sun_path[0] = '\0';
	SCOPED(fd) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	sendto(fd, ready, strlen(ready), 0, (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + strlen(path));
	unsetenv("NOTIFY_SOCKET");
}

int64_t systemd_finish_ns(void)
{
	SCOPED(buffer) struct buffer text = {0};
	SYSTEMCTL(&text, &(struct error){0}, "show", "--value", "--property=FinishTimestampMonotonic");
	return strtoll(buffer_text(&text), NULL, 10) * NS_PER_US;
}

// At the end of a shutdown there is no systemd to answer.
enum machine_state systemd_machine_state(void)
{
	SCOPED(buffer) struct buffer text = {0};
	if (!SYSTEMCTL(&text, &(struct error){0}, "show", "--value", "--property=SystemState") ||
	    strstr(buffer_text(&text), "stopping"))
		return MACHINE_GOING_DOWN;
	return strstr(text.items, "running") || strstr(text.items, "degraded") ? MACHINE_UP : MACHINE_NOT_UP;
}
