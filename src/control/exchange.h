// A client's request to a running recording, and the wait for its reply.
#pragma once

#include "control/protocol.h"

// `text` may be NULL, and `passed_fd` -1. As `os_code`, ESRCH says that the recording has gone, ETIMEDOUT that it gave
// no sign of life, and EPROTO that it is of another version.
bool exchange(int folder_fd, const char *name, enum control_verb verb, const char *text, int passed_fd,
              struct recording_status *status_out, struct error *err);
