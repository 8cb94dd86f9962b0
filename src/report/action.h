// xperf's actions: layouts that Windows scripts know, over our own queries. Each is actions/NAME.c, which defines
// `NAME_action`, and a line in the list in action.c. Most hand a result to report/fields.h.
#pragma once

#include "query/pivot.h"
#include "report/output.h"

struct action_option {
	const char *name; // without the dash; any case matches
	// What follows it, as help shows that: "T1 T2", "[N]", "PID...". NULL for nothing.
	const char *values;
	const char *about; // NULL for an option with no meaning on Linux, which is named in a warning
};

// clang-format off
#define ACTION_RANGE {"range", "T1 T2", "only this stretch"}
// clang-format on

struct action_request;

struct action {
	const char *name, *help;
	const struct action_option *options; // the last is zeroed
	bool ignores_losses;                 // it needs no -tle
	bool (*run)(const struct action_request *request, struct output *out, struct error *err);
};

struct action_value {
	const struct action_option *option;
	const char *text; // NULL stands for the option itself, and comes before its values
};

struct action_request {
	const struct action *action;
	VEC(struct action_value) values;
	struct model *model;
	struct range range; // from -range; zeroed for the whole trace
	const char *path;
	bool symbols, for_machine; // -symbols, and -target machine
	void (*warn)(const char *sentence);
};

// Ends with NULL.
extern const struct action *const actions[];

// How many values an option takes.
void action_option_arity(const struct action_option *option, size_t *least_out, size_t *most_out);

// The rest is for actions, which name an option as they declared it.

bool action_has(const struct action_request *request, const char *option);

// One of the values of all of an option's uses together, or NULL.
const char *action_value(const struct action_request *request, const char *option, size_t index);

// Each leaves the output as it is if there is no such value. A time without a unit is in `unit_ns`.
bool action_integer(const struct action_request *request, const char *option, size_t index, int64_t *value_out,
                    struct error *err);
bool action_time(const struct action_request *request, const char *option, size_t index, int64_t unit_ns,
                 int64_t *ns_out, struct error *err);

// Appends " AND " and the condition that the column `prefix` + `option` is one of the option's values, if it has any.
bool action_add_ids(const struct action_request *request, const char *option, const char *prefix, struct buffer *where,
                    struct error *err);

// The request's range, with both ends spelled out.
struct range action_bounds(const struct action_request *request);

// Runs a pivot over the request's range.
bool action_pivot(const struct action_request *request, struct pivot pivot, struct result **result_out,
                  struct error *err);

// Each runs a query over the range and writes its rows. A blank line parts them from what came before.
struct field;
bool action_write_pivot(const struct action_request *request, struct pivot pivot, const struct field *fields,
                        struct output *out, struct error *err);
bool action_write_sql(const struct action_request *request, const char *query, const struct field *fields,
                      struct output *out, struct error *err);

// Adds that blank line.
void action_start_part(struct output *out);

// Warns if the trace has no such events, and names the xperf flag that records them.
void action_expect(const struct action_request *request, enum event_id event, const char *flag);

// "N[s|ms|us|ns]".
bool parse_xperf_time(const char *text, int64_t unit_ns, int64_t *ns_out, struct error *err);
