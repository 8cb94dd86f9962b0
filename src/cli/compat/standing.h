// What Windows keeps between sessions: the sampling interval, and which processes get heap tracing. Here they are a
// memo in the runtime folder, and no setting of the system changes.
#pragma once

#include "cli/compat/words.h"
#include "control/client.h"
#include "control/options.h"

// In units of 100 ns.
enum {
	SHORTEST_INTERVAL = 1221,
	USUAL_INTERVAL = 10000,
	LONGEST_INTERVAL = 10000000,
};

enum {
	MOST_PERIODS = 8,
	MOST_HEAP_TARGETS = 32,
};

struct interval_change {
	const char *counter; // NULL for the timer
	int64_t interval;
	bool cached; // it outlasts the next session that samples
};

// Zeroed, it holds the defaults.
struct standing {
	int64_t interval;
	bool cached;
	struct counter_period {
		char counter[64];
		int64_t period;
	} periods[MOST_PERIODS];
	char heap_targets[MOST_HEAP_TARGETS][NAME_MAX + 1]; // programs' names and process ids
};

void standing_read(const struct client *client, struct standing *standing);
bool standing_write(const struct client *client, const struct standing *standing, struct error *err);

// Takes "[COUNTER] [N] [cached]".
bool take_interval(struct words *words, struct interval_change *change, struct error *err);
bool standing_set_interval(struct standing *standing, struct interval_change change, struct error *err);

// Says so if a session that samples is running, since it keeps its rate.
void say_interval_is_late(const struct client *client);

int64_t standing_period(const struct standing *standing, const char *counter);

// Gives the options the rate, if they take samples. Returns whether they do.
bool standing_apply_interval(const struct standing *standing, struct record_options *options);

// A target is a process id, or a program's name with or without ".exe".
bool standing_has_heap_target(const struct standing *standing, const char *target);
bool standing_set_heap_target(struct standing *standing, const char *target, bool enabled, struct error *err);

// Adds the running processes that are targets.
void standing_add_heap_pids(const struct standing *standing, struct record_options *options);
