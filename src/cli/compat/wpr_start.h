// Starts what wpr records. An instance is one recording of the machine, and one more for each time that heaps are
// added, since those follow chosen processes. They have one owner, and -stop merges them.
#pragma once

#include "cli/compat/loggers.h"
#include "cli/compat/wpr_line.h"

// Starts zeroed, and needs its cleanup after a failure too.
struct wpr_plan {
	struct record_options machine;
	struct buffer ids; // of the profiles, with a newline between them
	bool heap, heap_stacks;
	struct record_options heap_processes; // only its `pids`
};

// Loads the line's profiles, and warns of what has no meaning. It needs no root.
bool wpr_plan_make(const struct wpr_line *line, struct wpr_plan *plan, struct error *err);
void wpr_plan_cleanup(struct wpr_plan *plan);

struct recording_name wpr_owner(const struct wpr_line *line);

bool wpr_start(const struct client *client, const struct wpr_line *line, struct wpr_plan *plan, struct error *err);

// Has a running instance follow the heaps of those among the line's processes that it does not follow yet.
bool wpr_follow_heaps(const struct client *client, const struct wpr_line *line, const struct loggers *instance,
                      struct error *err);
