// The calls of the API. Each is a function answer_NAME in calls/, and a line in the list here.
#pragma once

#include "query/branch.h"
#include "server/call.h"

// Each with whether it needs the trace to be loaded.
// clang-format off
#define CALLS(C) \
	C(status, false) C(catalogue, true) C(information, true) C(overview, true) \
	C(series, true) C(scatter, true) C(lanes, true) C(pick, true) C(event, true) \
	C(children, true) C(reveal, true) C(hottest, true) C(find, true) C(csv, true) \
	C(flame, true) C(source, true) C(why, true) C(why_course, true) \
	C(regions, true) C(sql, true) C(sql_csv, true) \
	C(findings, true) C(compare, true) C(compare_csv, true) C(compare_stacks, true) \
	C(startup_view, false) C(save_startup_view, false) C(wpa_profile, false)
// clang-format on

#define DECLARE_CALL(name, needs_trace) bool answer_##name(struct call *call);
CALLS(DECLARE_CALL)

// What several of them share.

enum {
	MOST_CSV_ROWS = (1 << 20) - 1 // what a spreadsheet takes
};

// Refuses a result that was cut at MOST_CSV_ROWS.
bool reply_with_csv(struct call *call, const struct result *result);

// Reads a Group.
struct level call_level(struct call *call, const struct table_decl *decl, yajl_val group);

// Adds the members `path` and `keys`, for a series or a lane.
struct groups;
void add_group_name(struct buffer *out, const struct groups *groups, uint32_t slot);

// Adds the members from_ns, step_ns and count.
struct buckets;
void add_buckets(struct buffer *out, const struct buckets *buckets);

// Reads the members `range` and `buckets`.
struct buckets call_buckets(struct call *call);
