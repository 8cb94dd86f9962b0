#include "record/programs/channel_post.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/fd_path.h"
#include "base/file.h"
#include "base/units.h"
#include "record/clock.h"
#include "record/programs/channel_file.h"

#define SILENCE_NS (10 * NS_PER_S)

enum {
	MOST_CALLERS = 4096, // in the kernel's queue, and so in one pass
	MOST_SILENT = 256,
	MOST_SENT_FDS = 253, // the kernel's limit
	MOST_CLOSERS = 256
};

static struct sockaddr_un path_of(uint64_t token, const char *suffix)
{
	struct sockaddr_un address = {AF_UNIX};
	snprintf(address.sun_path, sizeof(address.sun_path), CHANNEL_FOLDER "/%016" PRIx64 "%s", token, suffix);
	return address;
}

static void remove_files(uint64_t token)
{
	unlink(path_of(token, CHANNEL_SOCKET_SUFFIX).sun_path);
	unlink(path_of(token, "").sun_path);
}

static void remove_stale(void)
{
	DIR *folder = opendir(CHANNEL_FOLDER);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		char *end;
		uint64_t token = strtoull(entry->d_name, &end, 16);
		SCOPED(fd) int fd = *end ? -1 : open(path_of(token, "").sun_path, O_RDONLY | O_CLOEXEC);
		struct flock lock = {.l_type = F_RDLCK};
		if (fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK)
			remove_files(token);
	}
	closedir(folder);
}

// It gets its name only when it is whole and locked.
static bool publish(struct channel_post *post, const char *request)
{
	int fd = post->file_fd = open(CHANNEL_FOLDER, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	return fd >= 0 && !fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) &&
	       file_write(fd, &post->offer, sizeof(post->offer)) && file_write(fd, request, strlen(request)) &&
	       !fchmod(fd, 0644) &&
	       !linkat(AT_FDCWD, fd_path(fd).text, AT_FDCWD, path_of(post->offer.token, "").sun_path,
	               AT_SYMLINK_FOLLOW);
}

static bool listen_to_all(struct channel_post *post)
{
	struct sockaddr_un address = path_of(post->offer.token, CHANNEL_SOCKET_SUFFIX);
	int fd = post->socket_fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	return fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) &&
	       !bind(fd, (struct sockaddr *)&address, sizeof(address)) && !chmod(address.sun_path, 0666) &&
	       !listen(fd, MOST_CALLERS);
}

bool channel_post_open(struct channel_post *post, enum channel_purpose kind, enum channel_clock clock,
                       const char *request, struct error *err)
{
	*post = (struct channel_post){{CHANNEL_MAGIC, 0, kind, clock}, -1, -1};
	if (getrandom(&post->offer.token, sizeof(post->offer.token), GRND_INSECURE) < 0)
		return fail_os(err, "getting a random number");
	if (!mkdir(CHANNEL_FOLDER, 0755))
		chmod(CHANNEL_FOLDER, 0755);
	remove_stale();
	return (listen_to_all(post) && publish(post, request)) ||
	       fail_os(err, "making a place in " CHANNEL_FOLDER " for programs to find the recording");
}

static unsigned closer_count;

static void *run_closer(void *fd)
{
	close((int)(intptr_t)fd);
	__atomic_sub_fetch(&closer_count, 1, __ATOMIC_RELAXED);
	return NULL;
}

// Closing can wait for ever: a file of FUSE, a socket that lingers, or a connection with one of those still in it.
static void close_elsewhere(int fd)
{
	pthread_t thread;
	if (__atomic_add_fetch(&closer_count, 1, __ATOMIC_RELAXED) <= MOST_CLOSERS &&
	    !pthread_create(&thread, NULL, run_closer, (void *)(intptr_t)fd))
		pthread_detach(thread);
	else
		__atomic_sub_fetch(&closer_count, 1, __ATOMIC_RELAXED);
}

// Each message comes with credentials, which tells an empty one from the end.
static void hang_up(int fd)
{
	struct msghdr peek = {0};
	if (!shutdown(fd, SHUT_RD) && recvmsg(fd, &peek, MSG_PEEK | MSG_DONTWAIT) <= 0 &&
	    !(peek.msg_flags & MSG_CTRUNC))
		close(fd);
	else
		close_elsewhere(fd);
}

// False if it has said nothing yet.
static bool hear(const struct channel_caller *caller, void (*take)(void *context, const struct channel_caller *caller),
                 void *context)
{
	union {
		struct cmsghdr aligned;
		char bytes[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(MOST_SENT_FDS * sizeof(int))];
	} control;
	struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof(control)};
	if (recvmsg(caller->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
		return errno != EAGAIN;
	for (struct cmsghdr *part = CMSG_FIRSTHDR(&message); part; part = CMSG_NXTHDR(&message, part)) {
		for (size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < part->cmsg_len; at += sizeof(int)) {
			struct channel_caller sent = *caller;
			memcpy(&sent.fd, CMSG_DATA(part) + at, sizeof(sent.fd));
			if (!channel_file_is_sound(sent.fd)) {
				close_elsewhere(sent.fd);
				continue;
			}
			if (!at)
				take(context, &sent);
			close(sent.fd);
		}
	}
	return true;
}

void channel_post_collect(struct channel_post *post, void (*take)(void *context, const struct channel_caller *caller),
                          void *context)
{
	size_t kept = 0;
	VEC_FOR(caller, &post->silent) {
		if (hear(caller, take, context) || probe_clock_ns() - caller->arrived_ns > SILENCE_NS)
			hang_up(caller->fd);
		else
			post->silent.items[kept++] = *caller;
	}
	post->silent.count = kept;
	for (int count = 0; count < MOST_CALLERS; count++) {
		int fd = accept4(post->socket_fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
		if (fd < 0)
			return;
		struct ucred peer = {0};
		getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)});
		struct channel_caller caller = {fd, peer.pid, peer.uid, probe_clock_ns()};
		if (hear(&caller, take, context) || post->silent.count == MOST_SILENT)
			hang_up(fd);
		else
			vec_push(&post->silent, caller);
	}
}

void channel_post_withdraw(struct channel_post *post)
{
	if (post->socket_fd >= 0)
		remove_files(post->offer.token);
}

void channel_post_close(struct channel_post *post)
{
	channel_post_withdraw(post);
	VEC_FOR(caller, &post->silent)
		hang_up(caller->fd);
	vec_free(&post->silent);
	if (post->socket_fd >= 0)
		close_elsewhere(MOVE_FD(post->socket_fd));
	if (post->file_fd >= 0)
		close(MOVE_FD(post->file_fd));
}
