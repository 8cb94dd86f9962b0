#include "report/action.h"

#include <inttypes.h>

#include "base/parse.h"
#include "base/units.h"
#include "query/sql.h"
#include "report/fields.h"

// clang-format off
#define ACTIONS(A) \
	A(dumper) A(tracestats) A(sysconfig) A(marks) A(process) A(profile) A(stack) A(cswitch) A(readythread) \
	A(dpcisr) A(diskio) A(filename) A(hardfault) A(pagefault) A(registry) A(heap) A(virtualalloc) \
	A(boot) A(shutdown) A(suspend)
// clang-format on

#define DECLARE_ACTION(name) extern const struct action name##_action;
ACTIONS(DECLARE_ACTION)

#define LIST_ACTION(name) &name##_action,
const struct action *const actions[] = {ACTIONS(LIST_ACTION) NULL};

void action_option_arity(const struct action_option *option, size_t *least_out, size_t *most_out)
{
	*least_out = *most_out = 0;
	for (const char *at = option->values; at; at = strchr(at + 1, ' ')) {
		*least_out += at[*at == ' '] != '[';
		++*most_out;
	}
	if (option->values && strstr(option->values, "..."))
		*most_out = SIZE_MAX;
}

bool action_has(const struct action_request *request, const char *option)
{
	VEC_FOR(value, &request->values)
		if (!strcmp(value->option->name, option))
			return true;
	return false;
}

const char *action_value(const struct action_request *request, const char *option, size_t index)
{
	VEC_FOR(value, &request->values)
		if (value->text && !strcmp(value->option->name, option) && !index--)
			return value->text;
	return NULL;
}

bool action_integer(const struct action_request *request, const char *option, size_t index, int64_t *value_out,
                    struct error *err)
{
	const char *text = action_value(request, option, index);
	return !text || parse_whole(text, 0, INT64_MAX, value_out) ||
	       fail_usage(err, "-%s takes a whole number, not '%.100s'", option, text);
}

bool parse_xperf_time(const char *text, int64_t unit_ns, int64_t *ns_out, struct error *err)
{
	bool has_unit = text[strspn(text, "0123456789. \t\r")];
	const char *unit = unit_ns == NS_PER_S ? "s" : unit_ns == NS_PER_MS ? "ms" : unit_ns == NS_PER_US ? "us" : "ns";
	SCOPED(mem) char *spelled = mem_printf("%s%s", text, has_unit ? "" : unit);
	return parse_duration(spelled, ns_out, err);
}

bool action_time(const struct action_request *request, const char *option, size_t index, int64_t unit_ns,
                 int64_t *ns_out, struct error *err)
{
	const char *text = action_value(request, option, index);
	return !text || parse_xperf_time(text, unit_ns, ns_out, err) || fail_while(err, "-%s", option);
}

bool action_add_ids(const struct action_request *request, const char *option, const char *prefix, struct buffer *where,
                    struct error *err)
{
	size_t count = 0;
	for (int64_t id = 0; action_value(request, option, count); count++) {
		if (!action_integer(request, option, count, &id, err))
			return false;
		if (!count)
			buffer_printf(where, " AND %s%s IN ", prefix, option);
		buffer_printf(where, "%c%" PRId64, count ? ',' : '(', id);
	}
	buffer_add(where, ")", count > 0);
	return true;
}

struct range action_bounds(const struct action_request *request)
{
	struct range range = model_range(request->model, request->range);
	return (struct range){range.from_ns, MIN(range.to_ns, request->model->end_ns)};
}

bool action_pivot(const struct action_request *request, struct pivot pivot, struct result **result_out,
                  struct error *err)
{
	pivot.from.range = request->range;
	return pivot_run(request->model, &pivot, result_out, err);
}

void action_start_part(struct output *out)
{
	if (out->line_count)
		output_end_line(out);
}

bool action_write_pivot(const struct action_request *request, struct pivot pivot, const struct field *fields,
                        struct output *out, struct error *err)
{
	SCOPED(result) struct result *result = NULL;
	if (!action_pivot(request, pivot, &result, err))
		return false;
	action_start_part(out);
	fields_write(&(struct field_table){fields, result}, out);
	return true;
}

bool action_write_sql(const struct action_request *request, const char *query, const struct field *fields,
                      struct output *out, struct error *err)
{
	SCOPED(result) struct result *result = NULL;
	if (!sql_run(request->model, query, request->range, &result, err))
		return false;
	action_start_part(out);
	fields_write(&(struct field_table){fields, result}, out);
	return true;
}

void action_expect(const struct action_request *request, enum event_id event, const char *flag)
{
	if (request->model->trace->row_counts[event])
		return;
	SCOPED(mem)
	char *sentence = mem_printf("the trace has no events for -a %s: %s records them", request->action->name, flag);
	request->warn(sentence);
}
