// Asking and telling systemd, through its own programs. None is waited for without a limit.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

// Runs a program, and appends its output to `out` unless that is NULL. A failure has the program's own message.
bool systemd_run(const char *const *arguments, struct buffer *out, struct error *err);
#define SYSTEMCTL(out, err, ...) systemd_run((const char *const[]){"systemctl", __VA_ARGS__, NULL}, out, err)

// Lets the start of this service end, and with it what waits for that.
void systemd_notify_ready(void);

// When start-up finished, since boot; 0 while it goes on.
int64_t systemd_finish_ns(void);

enum machine_state {
	MACHINE_UP,
	MACHINE_NOT_UP, // starting, or in a rescue shell
	MACHINE_GOING_DOWN,
};
enum machine_state systemd_machine_state(void);
