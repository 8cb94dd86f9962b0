// A recording command line of xperf, as the steps that it asks for.
#pragma once

#include "cli/compat/loggers.h"
#include "cli/compat/standing.h"

enum step_kind {
	// The options of a session may follow these.
	STEP_START,
	STEP_UPDATE,
	STEP_FLUSH,
	STEP_BOOT,

	STEP_STOP,
	STEP_STOP_ALL,
	STEP_CANCEL,
	STEP_COLLECT, // -d
	STEP_MERGE,
	STEP_MARK,
	STEP_SET_INTERVAL,
	STEP_LOGGERS,
	STEP_INTERVAL,
	STEP_PROVIDERS,
	STEP_PROFILES,
	STEP_COUNTERS,
};

// Its text is that of the words.
struct step {
	enum step_kind kind;
	struct logger_settings settings; // the title is that of the session that it acts on
	VEC(const char *) values;        // files, text or names
	const char *command;             // to launch, or NULL
	bool waits;
	struct interval_change interval;
};

struct xperf_line {
	struct step *items;
	size_t count, capacity;
};

extern const struct tool_option xperf_options[];

// `line` starts zeroed, and needs its cleanup after a failure too.
bool xperf_line_parse(struct words *words, struct xperf_line *line, struct error *err);
void xperf_line_cleanup(struct xperf_line *line);

// Whether a session's title is FILE!PROFILE, which also says what it records.
static inline bool title_is_profile(const char *title)
{
	return strchr(title, '!') || strcasestr(title, ".wprp");
}
