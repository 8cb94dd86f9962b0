#include "record/launch.h"

#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/mem.h"
#include "record/programs/heap_shim.h"

static void preload(const char *library)
{
	const char *others = getenv("LD_PRELOAD");
	others = others ? others : "";
	SCOPED(mem) char *all = mem_alloc(strlen(library) + strlen(others) + 2);
	preloads_join(all, library, others);
	setenv("LD_PRELOAD", all, true);
}

static _Noreturn void run_child(int socket, char *const *arguments, const struct invoker *invoker)
{
	struct error err;
	char library[PATH_MAX] = "";
	bool ready = invoker_become(invoker, &err);
	if (TEMP_FAILURE_RETRY(read(socket, library, sizeof(library) - 1)) < 1)
		_exit(1);
	if (*library)
		preload(library);
	if (ready) {
		execvp(arguments[0], arguments);
		fail_os(&err, "running %s", arguments[0]);
	}
	send(socket, &err, sizeof(err), MSG_NOSIGNAL);
	_exit(1);
}

bool launch_prepare(char *const *arguments, const struct invoker *invoker, struct launch *launch, struct error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return fail_os(err, "starting %s", arguments[0]);
	SCOPED(fd) int ours = ends[0];
	SCOPED(fd) int theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return fail_os(err, "starting %s", arguments[0]);
	if (!pid) {
		close(ours);
		run_child(theirs, arguments, invoker);
	}
	*launch = (struct launch){.pid = pid, .socket = MOVE_FD(ours), .program = arguments[0]};
	return true;
}

bool launch_trace_heap(struct launch *launch, struct error *err)
{
	return heap_shim_publish(&launch->preload, err);
}

bool launch_release(struct launch *launch, struct error *err)
{
	SCOPED(fd) int socket = MOVE_FD(launch->socket);
	const char *library = launch->preload ? launch->preload : "";
	if (send(socket, library, strlen(library) + 1, MSG_NOSIGNAL) < 0)
		return fail(err, "%s was stopped before it could start", launch->program);
	// A successful exec closes the other end.
	if (TEMP_FAILURE_RETRY(recv(socket, err, sizeof(*err), 0)) != sizeof(*err))
		return true;
	err->text[sizeof(err->text) - 1] = '\0';
	waitpid(launch->pid, NULL, 0);
	launch->ended = true;
	return false;
}

bool launch_poll(struct launch *launch)
{
	int status;
	if (launch->pid && !launch->ended && waitpid(launch->pid, &status, WNOHANG) == launch->pid) {
		launch->ended = true;
		launch->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
	return launch->ended;
}

void launch_cleanup(struct launch *launch)
{
	free(MOVE(launch->preload));
	if (!launch->pid || launch->socket < 0)
		return;
	close(launch->socket);
	waitpid(launch->pid, NULL, 0);
}
