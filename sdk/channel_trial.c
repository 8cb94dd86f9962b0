// Finds out whether a seccomp filter would kill the program for the channel's system calls, as systemd's do by default.
// A process cannot read its own filter, so a child makes the calls, with arguments that have no effect.
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/scope.h"
#include "channel_private.h"

// Filters may look at the flags, so those are the real ones.
static const struct call {
	enum channel_rights needed_for;
	long number, arguments[4];
} calls[] = {
        {CHANNEL_MAY_OPEN, SYS_memfd_create, {0, MFD_CLOEXEC | MFD_ALLOW_SEALING}},
        {CHANNEL_MAY_OPEN, SYS_ftruncate, {-1}},
        {CHANNEL_MAY_OPEN, SYS_fcntl, {-1, F_ADD_SEALS}},
        {CHANNEL_MAY_OPEN, SYS_flock, {-1}},
        {CHANNEL_MAY_OPEN, SYS_getpid},
        {CHANNEL_MAY_OPEN, SYS_gettid},
        {CHANNEL_MAY_OPEN, SYS_munlock},
        {CHANNEL_MAY_OPEN, SYS_mremap, {0, 0, 0, MREMAP_MAYMOVE}},
        {CHANNEL_MAY_OPEN, SYS_madvise, {0, 0, MADV_WIPEONFORK}},
        {CHANNEL_MAY_OPEN, SYS_madvise, {0, 0, MADV_DONTDUMP}},
        {CHANNEL_MAY_OPEN, SYS_madvise, {0, 0, MADV_NOHUGEPAGE}},
        {CHANNEL_MAY_OPEN, SYS_madvise, {0, 0, MADV_REMOVE}},
        {CHANNEL_MAY_OPEN, SYS_clock_nanosleep, {CLOCK_MONOTONIC}},
        {CHANNEL_MAY_CALL, SYS_getdents64, {-1}},
        {CHANNEL_MAY_CALL, SYS_fcntl, {-1, F_OFD_GETLK}},
        {CHANNEL_MAY_CALL, SYS_socket, {AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK}},
        {CHANNEL_MAY_CALL, SYS_connect, {-1}},
        {CHANNEL_MAY_CALL, SYS_sendmsg, {-1, 0, MSG_NOSIGNAL}},
};

// With calls that loading the program took too. The file's lines can be long, as its list of groups is.
static long count_filters(void)
{
	static const char label[] = "\nSeccomp_filters:\t";
	int fd = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	char text[512];
	size_t matched = 0;
	long count = 0;
	for (ssize_t size; matched < sizeof(label) && (size = read(fd, text, sizeof(text))) > 0;) {
		for (const char *at = text; at < text + size && matched < sizeof(label); at++) {
			if (label[matched])
				matched = *at == label[matched] ? matched + 1 : *at == '\n';
			else if (*at == '\n')
				matched++;
			else
				count = 10 * count + *at - '0';
		}
	}
	close(fd);
	return count;
}

static _Noreturn void make_calls(enum channel_rights rights)
{
	// At this limit there is no core dump, not even into a pipe.
	if (syscall(SYS_prlimit64, 0, RLIMIT_CORE, &(struct rlimit){1, 1}, NULL))
		syscall(SYS_prlimit64, 0, RLIMIT_CORE, &(struct rlimit){0, 0}, NULL);
	for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++)
		if (call->needed_for <= rights)
			syscall(call->number, call->arguments[0], call->arguments[1], call->arguments[2],
			        call->arguments[3]);
	for (;;)
		syscall(SYS_exit_group, 0);
}

// The child sends no SIGCHLD, runs none of the program's handlers, and is hidden from its waits and from a debugger.
static bool survives(enum channel_rights rights)
{
	uint64_t all = UINT64_MAX, usual;
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &usual, sizeof(all));
	long child = syscall(SYS_clone, CLONE_UNTRACED, NULL, NULL, NULL, NULL);
	if (!child)
		make_calls(rights);
	int status = -1;
	if (child > 0)
		syscall(SYS_wait4, child, &status, __WCLONE, NULL);
	syscall(SYS_rt_sigprocmask, SIG_SETMASK, &usual, NULL, sizeof(usual));
	return !status;
}

enum channel_rights channel_find_rights(void)
{
	// Filters are only ever added, so a child of fork that has added none need not ask again.
	static long filter_count;
	static enum channel_rights rights = CHANNEL_MAY_CALL;
	long count = rights ? count_filters() : 0;
	if (count > filter_count) {
		filter_count = count;
		while (rights && !survives(rights))
			rights--;
	}
	return rights;
}
