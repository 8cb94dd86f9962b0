#include "record/endings.h"

#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include "record/choice.h"
#include "record/tasks.h"

static bool watch(struct endings *endings, int fd)
{
	vec_push(&endings->fds, fd);
	return fd >= 0 && !epoll_ctl(endings->epoll_fd, EPOLL_CTL_ADD, fd,
	                             &(struct epoll_event){EPOLLIN, {.u64 = endings->fds.count - 1}});
}

static bool watch_signals(struct endings *endings, struct error *err)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) // not under nohup
		sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	endings->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	return watch(endings, signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC)) ||
	       fail_os(err, "watching for signals");
}

static bool fail_for_thread(pid_t tid, struct error *err)
{
	static const char label[] = "\nTgid:\t";
	SCOPED(buffer) struct buffer status = {0};
	proc_read(tid, "status", &status, 1 << 20);
	const char *line = strstr(buffer_text(&status), label);
	return line ? fail(err, "%d is a thread, not a process: give --pid %ld", tid,
	                   strtol(line + strlen(label), NULL, 10))
	            : fail(err, "there is no process %d", tid);
}

static bool watch_process(struct endings *endings, pid_t pid, struct error *err)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (fd < 0 && errno == ESRCH)
		return fail(err, "there is no process %d", pid);
	if (fd < 0 && (errno == EINVAL || errno == ENOENT))
		return fail_for_thread(pid, err);
	endings->pids_alive++;
	return watch(endings, fd) || fail_os(err, "watching process %d", pid);
}

bool endings_open(struct endings *endings, const struct record_options *options, char *const *command,
                  const struct invoker *invoker, struct error *err)
{
	if ((command && !launch_prepare(command, invoker, &endings->launch, err)) || !watch_signals(endings, err))
		return false;
	if (command && choice_wanted(options).sources & SOURCE_BIT(heap) && !launch_trace_heap(&endings->launch, err))
		return false;
	VEC_FOR(pid, &options->pids)
		if (!watch_process(endings, *pid, err))
			return false;
	return true;
}

void endings_take_news(struct endings *endings)
{
	struct epoll_event events[16];
	for (int i = epoll_wait(endings->epoll_fd, events, COUNT_OF(events), 0); i-- > 0;) {
		if (events[i].data.u64) {
			close(MOVE_FD(endings->fds.items[events[i].data.u64]));
			endings->pids_alive--;
		}
	}
	struct signalfd_siginfo info;
	while (read(endings->fds.items[0], &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		endings->interruptions++;
		// The terminal has sent its own signal to the command as well.
		if (endings->launch.pid && info.ssi_code != SI_KERNEL && !launch_poll(&endings->launch))
			kill(endings->launch.pid, (int)info.ssi_signo);
	}
	launch_poll(&endings->launch);
}

bool endings_subject_gone(const struct endings *endings)
{
	return endings->launch.pid ? endings->launch.ended : endings->fds.count > 1 && !endings->pids_alive;
}

int endings_wait_for_command(struct endings *endings, bool terminate)
{
	struct launch *launch = &endings->launch;
	if (!launch->pid)
		return 0;
	if (terminate && !launch_poll(launch))
		kill(launch->pid, SIGTERM);
	int before = endings->interruptions;
	for (endings_take_news(endings); !launch->ended && endings->interruptions == before; endings_take_news(endings))
		poll(&(struct pollfd){endings->epoll_fd, POLLIN}, 1, -1);
	return launch->ended ? launch->status : 128 + SIGINT;
}

void endings_cleanup(struct endings *endings)
{
	launch_cleanup(&endings->launch);
	if (endings->fds.count)
		fd_cleanup(&endings->epoll_fd);
	VEC_FOR(fd, &endings->fds)
		fd_cleanup(fd);
	vec_free(&endings->fds);
}
