#include "server/peer.h"

#include <arpa/inet.h>

#include "base/file.h"

enum {
	LARGEST_LIST_BYTES = 256 << 20,
	FIELDS_BEFORE_UID = 3 // after the state: the queues, the timer and the retransmissions
};

bool peer_is_own_user(int socket_fd)
{
	struct sockaddr_in ours = {0}, theirs = {0};
	SCOPED(buffer) struct buffer sockets = {0};
	if (getsockname(socket_fd, (struct sockaddr *)&ours, &(socklen_t){sizeof(ours)}) ||
	    getpeername(socket_fd, (struct sockaddr *)&theirs, &(socklen_t){sizeof(theirs)}) ||
	    !file_read_path("/proc/net/tcp", &sockets, LARGEST_LIST_BYTES))
		return false;
	// State 01 is "established": a socket that is closing has lost its owner.
	SCOPED(mem)
	char *ends = mem_printf(" %08X:%04X %08X:%04X 01 ", theirs.sin_addr.s_addr, ntohs(theirs.sin_port),
	                        ours.sin_addr.s_addr, ntohs(ours.sin_port));
	char *rest = strstr(buffer_text(&sockets), ends);
	if (!rest)
		return false;
	rest += strlen(ends);
	const char *field = NULL;
	for (int i = 0; i <= FIELDS_BEFORE_UID; i++)
		field = strtok_r(rest, " ", &rest);
	return field && strtoul(field, NULL, 10) == geteuid();
}
