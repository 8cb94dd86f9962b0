// The rules that `watch` reads: when to save the ring, and what to do then (docs/watch.md).
#pragma once

#include "control/options.h"

enum condition {
	WHEN_CPU,         // the threshold is in thousandths: of all CPUs if it is a share, or else of one
	WHEN_MEMORY,      // in thousandths if it is a share, or else in bytes
	WHEN_DISK,        // in nanoseconds, as are those from ready to frame
	WHEN_TEMPERATURE, // in thousandths of a degree Celsius
	WHEN_READY,
	WHEN_BLOCKED,
	WHEN_SPAN,
	WHEN_FRAME,
	WHEN_CRASH,
	WHEN_OOM,
	WHEN_MARK,
	CONDITION_COUNT
};

enum {
	MOST_RULES = 256
};

struct watch_rule {
	char *name; // safe in a file name
	int line;
	char *when; // from condition_describe
	enum condition condition;
	bool is_share;
	int64_t threshold;
	int64_t hold_ns;          // for how long the threshold must be passed
	char *mark, *process;     // shell patterns, or NULL
	char *provider, *span;    // the same, for spans and frames
	struct name_list command; // its words; empty for none

	struct rule_timing {
		int64_t before_ns, after_ns, cool_down_ns;
		int64_t limit, limit_per_ns; // 0 for no limit, and for one that never renews
	} timing;
};

struct watch_rules {
	VEC(struct watch_rule) all;
	char *folder; // or NULL
	int64_t folder_bytes;
};

// The text of the rules that apply when no file is named.
const char *rules_default_text(void);

// Says whether the sources that the options name exist.
typedef bool options_check(const struct record_options *options, struct error *err);

// Reads a file, or the default rules for NULL. `options` gets what it says about recording, a ring, and the sources
// that the rules need.
bool rules_read(const char *path, options_check *check, struct watch_rules *rules, struct record_options *options,
                struct error *err);

// The same for the contents of a file. `origin` names it in messages.
bool rules_parse(const char *origin, const char *text, size_t size, options_check *check, struct watch_rules *rules,
                 struct record_options *options, struct error *err);
void watch_rules_cleanup(struct watch_rules *rules);
