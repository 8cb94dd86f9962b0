// A client's request to a running recording, and the wait for its reply.
#pragma once

#include "control/protocol.h"

struct exchange {
	const char *name;
	enum control_verb verb;
	int socket;
	int send_errno; // or 0
};

// Does not wait. `text` may be NULL, and `passed_fd` -1. exchange_finish must follow, and reports any failure.
struct exchange exchange_send(int folder_fd, const char *name, enum control_verb verb, const char *text, int passed_fd);

// As `os_code`, ESRCH says that the recording has gone, ETIMEDOUT that it gave no sign of life, and EPROTO that it is
// of another version.
bool exchange_finish(struct exchange *sent, struct recording_status *status_out, struct error *err);

// Both in one step.
bool exchange(int folder_fd, const char *name, enum control_verb verb, const char *text, int passed_fd,
              struct recording_status *status_out, struct error *err);
