// Starts the sessions of one xperf line, all or none, and then the programs that they are to follow.
#pragma once

#include "cli/compat/xperf_line.h"

// Checks a step that starts something, and warns of what has no meaning. It needs no root, and changes nothing.
bool xperf_check_start(const struct step *step, struct error *err);

// Each of the steps is STEP_START or STEP_UPDATE.
bool xperf_start(const struct client *client, const struct step *steps, size_t count, struct error *err);

struct recording_name xperf_logger_name(const char *title);

// Where a session records if it is not told.
const char *xperf_usual_file(const char *title);
