#include "control/exchange.h"

#include <poll.h>
#include <sys/socket.h>

#include "control/registry.h"

// Short for what a person waits on at a glance. Stopping a recorder on a busy machine can keep it silent for longer.
static int patience_ms(enum control_verb verb)
{
	return verb == CONTROL_STATUS ? 3000 : verb == CONTROL_MARK || verb == CONTROL_CANCEL ? 5000 : 15000;
}

static bool fail_to_reach(const char *name, int code, struct error *err)
{
	if (code == ETIMEDOUT)
		fail(err, "the recording '%s' does not answer: try again, or end it with 'wholetrace cancel %s'", name,
		     name);
	else if (code == EPROTO)
		fail(err, "another version of wholetrace started '%s': use that one, or 'wholetrace cancel %s'", name,
		     name);
	else
		fail(err, "the recording '%s' ended before it could answer", name);
	err->os_code = code;
	return false;
}

static bool await_reply(int socket, const char *name, enum control_verb verb, struct control_reply *reply,
                        struct error *err)
{
	ssize_t size;
	do {
		SCOPED(fd) int unwanted_fd = -1;
		if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){socket, POLLIN}, 1, patience_ms(verb))) <= 0)
			return fail_to_reach(name, ETIMEDOUT, err);
		size = packet_receive(socket, reply, sizeof(*reply), &unwanted_fd);
	} while (size == 1);
	return size == sizeof(*reply) || fail_to_reach(name, size > 0 ? EPROTO : ESRCH, err);
}

struct exchange exchange_send(int folder_fd, const char *name, enum control_verb verb, const char *text, int passed_fd)
{
	struct control_request request = {PROTOCOL_VERSION, verb};
	SET_TEXT(request.text, text ? text : "");
	struct sockaddr_un address = registry_address(folder_fd, name);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	bool sent = fd >= 0 && !connect(fd, (struct sockaddr *)&address, sizeof(address)) &&
	            packet_send(fd, &request, sizeof(request), passed_fd);
	return (struct exchange){name, verb, fd, sent ? 0 : errno};
}

bool exchange_finish(struct exchange *sent, struct recording_status *status_out, struct error *err)
{
	SCOPED(fd) int fd = MOVE_FD(sent->socket);
	errno = sent->send_errno;
	if (fd < 0)
		return fail_os(err, "making a socket");
	if (sent->send_errno)
		return fail_to_reach(sent->name, sent->send_errno == EAGAIN ? ETIMEDOUT : ESRCH, err);
	struct control_reply reply;
	if (!await_reply(fd, sent->name, sent->verb, &reply, err))
		return false;
	if (reply.done)
		*status_out = reply.status;
	else
		*err = reply.error;
	return reply.done;
}

bool exchange(int folder_fd, const char *name, enum control_verb verb, const char *text, int passed_fd,
              struct recording_status *status_out, struct error *err)
{
	struct exchange sent = exchange_send(folder_fd, name, verb, text, passed_fd);
	return exchange_finish(&sent, status_out, err);
}
