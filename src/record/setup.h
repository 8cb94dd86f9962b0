// Turns a recording's options into its sources and the probes' settings, and checks that recording can work here.
#pragma once

#include "record/session.h"

// Checks names alone, so it needs no privileges.
bool setup_check_options(const struct record_options *options, struct error *err);

// Says what to do if this process cannot record.
bool setup_check_privileges(struct error *err);

// Chooses the session's sources, writes the facts about the recording, and loads the probes.
bool setup_session(struct session *session, pid_t command_pid, char *const *command, struct error *err);
