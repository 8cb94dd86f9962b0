// A recording in a process of its own, which outlives the command, the terminal and the login that started it.
// control/client.h reaches it afterwards.
#pragma once

#include "control/options.h"
#include "control/protocol.h"
#include "record/input/shortcut.h"

// Its paths are whole, since the process leaves the working folder.
struct detached_plan {
	const struct record_options *options;
	const char *name;
	const char *output; // NULL for a ring that has none

	const struct shortcut_keys *shortcut; // or NULL
	const char *shortcut_folder;
};

// Returns when events are being recorded, or with the reason why not. It forks, so the caller must have one thread.
bool detached_start(const struct detached_plan *plan, struct recording_status *status_out, struct error *err);
