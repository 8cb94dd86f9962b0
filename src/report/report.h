// The named reports. Each is reports/NAME.c, which defines `NAME_report`, and a line in the list here.
#pragma once

#include "query/pivot.h"
#include "report/output.h"

// The first is the default.
// clang-format off
#define REPORTS(R) \
	R(summary) R(findings) R(stats) R(processes) R(cpu) R(waits) R(flame) R(interrupts) R(syscalls) R(disk) R(files) \
	R(config) R(faults) R(vm) R(heap) R(memory) R(network) R(ipc) R(drivers) R(boot) R(power) R(counters) R(events) \
	R(calls) R(spans) R(frames) R(regions) R(dump)

// The options that only some reports take: each with its spelling, and whether it has a value.
#define REPORT_OPTIONS(O) \
	O(BY, "by", true) O(TREE, "tree", false) O(INVERTED, "inverted", false) O(FUNCTION, "function", true) \
	O(FOLDED, "folded", false) O(WAITS, "waits", false) O(OF, "of", true) O(NO_STACKS, "no-stacks", false) \
	O(WHERE, "where", true) O(PID, "pid", true) O(TID, "tid", true) O(PROCESS, "process", true) \
	O(SORT, "sort", true) O(LIMIT, "limit", true)
// clang-format on

#define DECLARE_OPTION(id, spelling, has_value) OPTION_##id,
enum report_option {
	REPORT_OPTIONS(DECLARE_OPTION) OPTION_COUNT
};

#define TAKES(id) (1U << OPTION_##id)
#define TAKES_FILTERS (TAKES(WHERE) | TAKES(PID) | TAKES(TID) | TAKES(PROCESS))

enum {
	DEFAULT_TEXT_ROWS = 30
};

struct request {
	struct model *model;
	struct range range;
	const char *path, *range_text;     // as typed; the range may be NULL
	const char *options[OPTION_COUNT]; // as typed; "" for one without a value, NULL if it was not given
	bool to_terminal, has_regions;

	// What report_prepare and report_run make of the options.
	unsigned by;       // an index in the report's `groupings`
	size_t limit;      // SIZE_MAX for all; 0 if it was not given
	const char *where; // all the filters in one SQL expression, or NULL
};

struct report {
	const char *help;             // one line, without the values of --by
	unsigned options;             // TAKES bits
	const char *const *groupings; // the values of --by, the default first, and then NULL
	// Refuses options that make no sense together. May be NULL.
	bool (*check)(const struct request *request, enum format format, struct error *err);
	bool (*run)(const struct request *request, struct output *out, struct error *err);
};

// Appends a line or two of help for each report.
void report_describe_all(struct buffer *out);

// Finds a report (NULL is the default) and checks the options against it; the request needs no model yet.
bool report_prepare(const char *name, struct request *request, enum format format, const struct report **report_out,
                    struct error *err);
bool report_run(const struct report *report, const struct request *request, struct output *out, struct error *err);

// The index of the name that was typed, whatever its case and the spaces around it.
bool parse_choice(const char *kind, const char *typed, const char *const *names, size_t count, unsigned *index_out,
                  struct error *err);

// A number of rows; SIZE_MAX for "all" or 0.
bool parse_limit(const char *text, size_t *limit_out, struct error *err);

// The rest is for reports.

static inline struct selection request_selection(const struct request *request, const char *table)
{
	return (struct selection){table, request->range, request->where};
}

// The request's filters and one more condition, for the caller to free.
char *request_condition(const struct request *request, const char *condition);

// The rows to write: as many as were asked for, or else `text_rows` of text and all of CSV and JSON.
static inline size_t limit_rows(size_t limit, const struct output *out, size_t text_rows)
{
	return limit ? limit : out->format == FORMAT_TEXT ? text_rows : SIZE_MAX;
}

// Fails if both options were given.
bool request_excludes(const struct request *request, enum report_option a, enum report_option b, struct error *err);

// The length of the range, or of the trace.
int64_t request_duration_ns(const struct request *request);
