// A command line of wpr, which asks for one thing.
#pragma once

#include "cli/compat/standing.h"

enum wpr_verb {
	WPR_NONE,
	WPR_START,
	WPR_STOP,
	WPR_CANCEL,
	WPR_FLUSH,
	WPR_STATUS,
	WPR_MARK,
	WPR_SET_INTERVAL,
	WPR_RESET_INTERVAL,
	WPR_INTERVAL,
	WPR_HEAP_CONFIG,
	WPR_SNAPSHOT_CONFIG,
	WPR_SNAPSHOT,
	WPR_PERIODIC_SNAPSHOT,
	WPR_MERGE, // it and those after it need no recording
	WPR_PROFILES,
	WPR_DETAILS,
	WPR_PROVIDERS,
	WPR_COUNTERS,
	WPR_ADD_BOOT,
	WPR_STOP_BOOT,
	WPR_CANCEL_BOOT,
};

enum wpr_scenario {
	ONOFF_BOOT,
	ONOFF_FAST_STARTUP,
	ONOFF_SHUTDOWN,
	ONOFF_REBOOT_CYCLE,
	ONOFF_STANDBY,
	ONOFF_HIBERNATE,
	ONOFF_NONE,
};

// Its text is that of the words. What was not given is zero.
struct wpr_line {
	enum wpr_verb verb;
	VEC(const char *) values; // profiles, files, text, or the targets of heap tracing
	const char *instance, *temp_folder;
	const char *path, *description;
	bool to_file;
	bool shows_profiles, shows_collectors;
	bool enables, disables;
	struct interval_change interval;
	enum wpr_scenario scenario;
	const char *results_folder;
	int64_t iterations;
};

extern const struct tool_option wpr_options[];

// `line` starts zeroed, and needs its cleanup after a failure too.
bool wpr_line_parse(struct words *words, struct wpr_line *line, struct error *err);
void wpr_line_cleanup(struct wpr_line *line);
