#include "control/protocol.h"

#include <string.h>
#include <sys/socket.h>

const char *const recording_state_names[] = {
        [RECORDING_STARTING] = "starting", [RECORDING_RUNNING] = "recording", [RECORDING_FINISHING] = "finishing",
        [RECORDING_ENDED] = "ended",       [RECORDING_CRASHED] = "crashed",   [RECORDING_SILENT] = "not answering",
};

const char *const recording_mode_names[] = {
        [MODE_RING] = "ring", [MODE_FILE] = "file", [MODE_CIRCULAR] = "circular", [MODE_ROTATE] = "rotate"};

union one_descriptor {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

bool packet_send(int socket, const void *bytes, size_t size, int passed_fd)
{
	union one_descriptor extra = {.room = {0}};
	struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, size}, .msg_iovlen = 1};
	if (passed_fd >= 0) {
		extra.header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
		memcpy(CMSG_DATA(&extra.header), &passed_fd, sizeof(int));
		message.msg_control = &extra;
		message.msg_controllen = sizeof(extra);
	}
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
}

ssize_t packet_receive(int socket, void *bytes, size_t room, int *passed_fd_out)
{
	union one_descriptor extra;
	struct msghdr message = {.msg_iov = &(struct iovec){bytes, room},
	                         .msg_iovlen = 1,
	                         .msg_control = &extra,
	                         .msg_controllen = CMSG_LEN(sizeof(int))};
	ssize_t size = recvmsg(socket, &message, MSG_DONTWAIT | MSG_TRUNC | MSG_CMSG_CLOEXEC);
	*passed_fd_out = -1;
	if (size >= 0 && CMSG_FIRSTHDR(&message) && extra.header.cmsg_type == SCM_RIGHTS)
		memcpy(passed_fd_out, CMSG_DATA(&extra.header), sizeof(int));
	return size;
}
