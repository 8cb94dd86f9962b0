// A thread stays with the process for its whole life: pkexec ends its program when the thread that started it ends.
#include "server/helper.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"

struct helper {
	const char *folder;
	pthread_mutex_t turn; // for a request, or for replacing the process

	const char *elevator;
	int socket, far_socket, complaints_fd;
	pthread_t watcher;
	bool watched;

	pthread_mutex_t lock; // for the rest
	pid_t pid;
	enum helper_state state;
	bool closing;
	struct error problem;
};

const char *const helper_elevators[] = {"pkexec", "sudo", NULL};

struct helper *helper_create(const char *folder)
{
	struct helper fresh = {folder,           PTHREAD_MUTEX_INITIALIZER, .socket = -1,
	                       .far_socket = -1, .complaints_fd = -1,       .lock = PTHREAD_MUTEX_INITIALIZER};
	return mem_copy(&fresh, sizeof(fresh));
}

bool helper_has_elevator(const char *elevator)
{
	const char *path = getenv("PATH");
	SCOPED(mem) char *folders = mem_strdup(path ? path : "/bin:/usr/bin");
	for (char *rest = folders, *folder; (folder = strtok_r(rest, ":", &rest));) {
		SCOPED(mem) char *program = mem_printf("%s/%s", folder, elevator);
		if (!access(program, X_OK))
			return true;
	}
	return false;
}

// In the background, asking would stop the whole job.
bool helper_has_terminal(void)
{
	SCOPED(fd) int fd = open("/dev/tty", O_RDWR | O_CLOEXEC);
	return fd >= 0 && tcgetpgrp(fd) == getpgrp();
}

static bool spawn(struct helper *helper, struct error *err)
{
	SCOPED(fd) int far_socket = MOVE_FD(helper->far_socket);
	SCOPED(mem) char *self = realpath("/proc/self/exe", NULL);
	if (!self)
		return fail_os(err, "finding this program");
	SCOPED(vec) VEC(const char *) words = {0};
	if (helper->elevator)
		vec_push(&words, helper->elevator);
	if (helper->elevator && !helper_has_terminal())
		vec_push(&words, !strcmp(helper->elevator, "sudo") ? "-n" : "--disable-internal-agent");
	const char *const own[] = {self, "view", HELPER_OPTION, helper->folder, NULL};
	for (size_t i = 0; i < COUNT_OF(own); i++)
		vec_push(&words, own[i]);

	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	sigset_t none;
	sigemptyset(&none);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, far_socket, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, far_socket, STDOUT_FILENO);
	if (helper->elevator)
		posix_spawn_file_actions_adddup2(&actions, helper->complaints_fd, STDERR_FILENO);
	pthread_mutex_lock(&helper->lock);
	int failure = posix_spawnp(&helper->pid, *words.items, &actions, &attributes, (char **)words.items, environ);
	pthread_mutex_unlock(&helper->lock);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	errno = failure;
	return !failure || fail_os(err, "running %s", *words.items);
}

static bool receive(const struct helper *helper, void *bytes, size_t size)
{
	for (ssize_t got; size; size -= got, bytes = (char *)bytes + got)
		if ((got = TEMP_FAILURE_RETRY(recv(helper->socket, bytes, size, 0))) <= 0)
			return false;
	return true;
}

static bool fail_with_complaint(const struct helper *helper, struct error *err)
{
	char said[400] = "";
	ssize_t size = pread(helper->complaints_fd, said, sizeof(said) - 1, 0);
	while (size > 0 && said[size - 1] == '\n')
		said[--size] = '\0';
	return size > 0 ? fail(err, "%s", said)
	                : fail(err, "%s ended without a word", helper->elevator ? helper->elevator : "the helper");
}

static bool await_greeting(const struct helper *helper, struct error *err)
{
	struct helper_reply reply;
	if (!receive(helper, &reply, sizeof(reply)))
		return fail_with_complaint(helper, err);
	if (reply.version != PROTOCOL_VERSION)
		return fail(err, "wholetrace has changed since this page was opened: run 'wholetrace view' again");
	*err = reply.error;
	return reply.done;
}

static void set_state(struct helper *helper, enum helper_state state, const struct error *problem)
{
	pthread_mutex_lock(&helper->lock);
	helper->state = state;
	helper->problem = problem ? *problem : (struct error){0};
	pthread_mutex_unlock(&helper->lock);
}

static void *watch(void *context)
{
	struct helper *helper = context;
	struct error problem;
	if ((!helper->elevator || spawn(helper, &problem)) && await_greeting(helper, &problem)) {
		set_state(helper, HELPER_READY, NULL);
		TEMP_FAILURE_RETRY(poll(&(struct pollfd){helper->socket, POLLRDHUP}, 1, -1));
		fail(&problem, "the part that runs as root has ended");
	}
	shutdown(helper->socket, SHUT_RDWR);
	pthread_mutex_lock(&helper->lock);
	pid_t pid = EXCHANGE(helper->pid, 0);
	// A question for a password that nobody needs any more is ended, if that is allowed, and not waited for.
	bool abandoned = helper->closing && helper->elevator && helper->state == HELPER_AWAITED;
	pthread_mutex_unlock(&helper->lock);
	if (pid && abandoned)
		kill(pid, SIGTERM);
	else if (pid)
		waitpid(pid, NULL, 0);
	set_state(helper, HELPER_ABSENT, &problem);
	return NULL;
}

static void forget_process(struct helper *helper)
{
	if (EXCHANGE(helper->watched, false))
		pthread_join(helper->watcher, NULL);
	SCOPED(fd) int near_fd = MOVE_FD(helper->socket);
	SCOPED(fd) int far_fd = MOVE_FD(helper->far_socket);
	SCOPED(fd) int complaints_fd = MOVE_FD(helper->complaints_fd);
}

static bool replace_process(struct helper *helper, const char *elevator, struct error *err)
{
	forget_process(helper);
	int ends[2];
	helper->complaints_fd = memfd_create("complaints", MFD_CLOEXEC);
	if (helper->complaints_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_os(err, "starting the helper");
	helper->socket = ends[0];
	helper->far_socket = ends[1];
	helper->elevator = elevator;
	if (!elevator && !spawn(helper, err))
		return false;
	set_state(helper, HELPER_AWAITED, NULL);
	errno = pthread_create(&helper->watcher, NULL, watch, helper);
	helper->watched = !errno;
	return helper->watched || fail_os(err, "starting the helper");
}

bool helper_start(struct helper *helper, const char *elevator, struct error *err)
{
	pthread_mutex_lock(&helper->turn);
	bool started = helper_state(helper, err) != HELPER_ABSENT || replace_process(helper, elevator, err);
	if (!started)
		set_state(helper, HELPER_ABSENT, err);
	pthread_mutex_unlock(&helper->turn);
	return started;
}

void helper_free(struct helper *helper)
{
	pthread_mutex_lock(&helper->lock);
	helper->closing = true;
	pthread_mutex_unlock(&helper->lock);
	shutdown(helper->socket, SHUT_RDWR);
	forget_process(helper);
	free(helper);
}

enum helper_state helper_state(struct helper *helper, struct error *problem_out)
{
	pthread_mutex_lock(&helper->lock);
	enum helper_state state = helper->state;
	*problem_out = helper->problem;
	pthread_mutex_unlock(&helper->lock);
	return state;
}

static bool ask(struct helper *helper, const struct helper_request *request, struct helper_reply *reply,
                struct status_list *list, struct error *err)
{
	if (helper_state(helper, err) != HELPER_READY)
		return fail_usage(err, "recording needs root: allow it on the page, or run 'sudo wholetrace view'");
	if (!file_write(helper->socket, request, sizeof(*request)) || !receive(helper, reply, sizeof(*reply)))
		return fail(err, "the part that runs as root has ended");
	vec_extend_to(list, reply->count);
	if (!receive(helper, list->items, reply->count * sizeof(*list->items)))
		return fail(err, "the part that runs as root has ended");
	*err = reply->error;
	return reply->done;
}

bool helper_ask(struct helper *helper, const struct helper_request *request, struct helper_reply *reply_out,
                struct status_list *list, struct error *err)
{
	pthread_mutex_lock(&helper->turn);
	bool done = ask(helper, request, reply_out, list, err);
	pthread_mutex_unlock(&helper->turn);
	return done;
}
