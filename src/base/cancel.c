#include "base/cancel.h"

#include <poll.h>

static _Thread_local int watched_fd = -1;

void cancel_on_hangup(int socket_fd)
{
	watched_fd = socket_fd;
}

bool cancel_requested(void)
{
	return watched_fd >= 0 && poll(&(struct pollfd){watched_fd, POLLRDHUP}, 1, 0) > 0;
}

bool cancel_check(struct error *err)
{
	return !cancel_requested() || fail(err, "the query was cancelled");
}
