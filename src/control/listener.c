#include "control/listener.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
	MOST_WAITING = 64 // connections that have not asked yet; beyond that the oldest is dropped
};

struct listener {
	int socket, epoll_fd;
	int waiting[MOST_WAITING]; // or -1
	size_t accepted_count;
};

static bool watch(struct listener *listener, int fd, uint32_t slot)
{
	return !epoll_ctl(listener->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.u32 = slot}});
}

bool listener_open(const struct claim *claim, struct listener **listener_out, struct error *err)
{
	SCOPED(listener) struct listener *listener = mem_zalloc(sizeof(*listener));
	memset(listener->waiting, -1, sizeof(listener->waiting));
	listener->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	listener->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address = registry_address(claim->folder_fd, claim->name);
	if (listener->socket < 0 || bind(listener->socket, (struct sockaddr *)&address, sizeof(address)) ||
	    chmod(address.sun_path, 0600) || listen(listener->socket, SOMAXCONN) ||
	    !watch(listener, listener->socket, MOST_WAITING))
		return fail_os(err, "making the control socket of '%s'", claim->name);
	*listener_out = MOVE(listener);
	return true;
}

int listener_fd(const struct listener *listener)
{
	return listener->epoll_fd;
}

// The caller closes it, unless it is -1.
static int take_waiting(struct listener *listener, uint32_t slot)
{
	if (listener->waiting[slot] >= 0)
		epoll_ctl(listener->epoll_fd, EPOLL_CTL_DEL, listener->waiting[slot], NULL);
	return MOVE_FD(listener->waiting[slot]);
}

static void accept_one(struct listener *listener)
{
	SCOPED(fd) int fd = accept4(listener->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct ucred peer;
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) || peer.uid)
		return;
	uint32_t slot = listener->accepted_count++ % MOST_WAITING;
	SCOPED(fd) int oldest = take_waiting(listener, slot);
	if (watch(listener, fd, slot))
		listener->waiting[slot] = MOVE_FD(fd);
}

static bool has_hung_up(int socket)
{
	return poll(&(struct pollfd){socket, POLLRDHUP}, 1, 0) > 0;
}

static void caller_free(struct caller *caller)
{
	fd_cleanup(&caller->socket);
	fd_cleanup(&caller->passed_fd);
	free(caller);
}
DEFINE_CLEANUP(caller, caller_free)

// A client that has given up has told its user so, and its request must not take effect later.
static struct caller *read_request(int socket)
{
	SCOPED(caller) struct caller *caller = mem_zalloc(sizeof(*caller));
	struct control_request *request = &caller->request;
	caller->socket = socket;
	ssize_t size = packet_receive(socket, request, sizeof(*request), &caller->passed_fd);
	request->text[LONGEST_NOTE_BYTES] = '\0';
	if (size <= 0 || has_hung_up(socket))
		return NULL;
	if (size == sizeof(*request) && request->version == PROTOCOL_VERSION)
		return MOVE(caller);
	packet_send(socket, "no", 2, -1); // which no version takes for its own reply
	return NULL;
}

struct caller *listener_next(struct listener *listener)
{
	struct epoll_event event;
	for (int turn = 0; turn < MOST_WAITING && epoll_wait(listener->epoll_fd, &event, 1, 0) == 1; turn++) {
		if (event.data.u32 == MOST_WAITING) {
			accept_one(listener);
			continue;
		}
		struct caller *caller = read_request(take_waiting(listener, event.data.u32));
		if (caller)
			return caller;
	}
	return NULL;
}

void listener_free(struct listener *listener)
{
	for (size_t slot = 0; slot < MOST_WAITING; slot++)
		fd_cleanup(&listener->waiting[slot]);
	fd_cleanup(&listener->socket);
	fd_cleanup(&listener->epoll_fd);
	free(listener);
}

bool caller_reassure(const struct caller *caller)
{
	// One at a time, so that there is always room for the reply.
	int unread_bytes;
	if (!ioctl(caller->socket, SIOCOUTQ, &unread_bytes) && !unread_bytes)
		packet_send(caller->socket, "", 1, -1);
	return !has_hung_up(caller->socket);
}

void caller_reply(struct caller *caller, const struct recording_status *status, const struct error *failure)
{
	struct control_reply reply = {.done = !failure, .status = *status};
	if (failure)
		reply.error = *failure;
	packet_send(caller->socket, &reply, sizeof(reply), -1);
	caller_free(caller);
}
