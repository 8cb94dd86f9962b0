// What `faults` shares with `hard-faults`, which it needs and which writes the events of both.
#pragma once

#include "record/session.h"

// Has the named program run for each fault that a PERF_COUNT_SW_ event counts on the CPU.
bool hard_faults_open_event(struct session *session, uint64_t event, const char *program, unsigned cpu, int *fd_out,
                            struct error *err);
