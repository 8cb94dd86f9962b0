#include "report/filter.h"

#include "base/suggest.h"
#include "base/units.h"

static void begin_term(struct buffer *where)
{
	buffer_add_text(where, where->count ? " AND " : "");
}

void filter_add_text(struct buffer *where, const char *column, const char *text)
{
	begin_term(where);
	buffer_printf(where, "%s %s", column, text ? "= '" : "IS NULL");
	for (const char *at = text; at && *at; at++)
		buffer_add(where, *at == '\'' ? "''" : at, *at == '\'' ? 2 : 1);
	buffer_add(where, "'", text != NULL);
}

static bool has_id(const struct model *model, bool is_pid, long id)
{
	VEC_FOR(process, &model->processes)
		if (is_pid && process->pid == id)
			return true;
	VEC_FOR(thread, &model->threads)
		if (!is_pid && thread->tid == id)
			return true;
	return false;
}

static bool add_ids(const struct model *model, bool is_pid, const char *text, struct buffer *where, struct error *err)
{
	const char *column = is_pid ? "pid" : "tid";
	begin_term(where);
	buffer_printf(where, "%s IN ", column);
	char separator = '(';
	for (const char *at = text;; at++, separator = ',') {
		char *end;
		long id = strtol(at, &end, 10);
		bool is_number = end != at && id >= 0;
		at = end + strspn(end, " \t");
		if (!is_number || (*at && *at != ','))
			return fail_usage(err, "--%s takes numbers separated by commas, not '%.100s'", column, text);
		if (!has_id(model, is_pid, id))
			return fail_usage(err, "no %s in this trace has %s %ld", is_pid ? "process" : "thread", column,
			                  id);
		buffer_printf(where, "%c%ld", separator, id);
		if (!*at)
			break;
	}
	buffer_add_char(where, ')');
	return true;
}

static bool add_process(const struct model *model, const char *typed, struct buffer *where, struct error *err)
{
	SCOPED(vec) VEC(const char *) names = {0};
	SCOPED(mem) bool *listed = mem_zarray(model->strings.all.count + 1, sizeof(bool));
	VEC_FOR(process, &model->processes)
		if (process->name && !EXCHANGE(listed[process->name], true))
			vec_push(&names, model_text(model, process->name).text);
	const char *name = typed;
	if (!listed[strings_find(&model->strings, typed, strlen(typed))]) {
		unsigned index;
		if (!parse_choice("process", typed, names.items, names.count, &index, err))
			return false;
		name = index < names.count ? names.items[index] : typed;
	}
	filter_add_text(where, "process", name);
	return true;
}

bool filter_build(const struct request *request, struct buffer *where, struct error *err)
{
	const char *const *options = request->options;
	if ((options[OPTION_PID] && !add_ids(request->model, true, options[OPTION_PID], where, err)) ||
	    (options[OPTION_TID] && !add_ids(request->model, false, options[OPTION_TID], where, err)) ||
	    (options[OPTION_PROCESS] && !add_process(request->model, options[OPTION_PROCESS], where, err)))
		return false;
	// The line break ends a comment.
	if (options[OPTION_WHERE])
		buffer_printf(where, where->count ? " AND (%s\n)" : "%s", options[OPTION_WHERE]);
	return true;
}

static bool parse_end(const char *text, int64_t *ns_out, struct error *err)
{
	return !text[strspn(text, " \t")] || parse_duration(text, ns_out, err) || fail_while(err, "--range");
}

bool range_parse(const char *text, struct range *range_out, struct error *err)
{
	const char *dots = strstr(text, "..");
	if (!dots || dots[2] == '.')
		return fail_usage(err, "'%.100s' is not a range: write FROM..TO, such as 1.5s..2s, ..2s or 1.5s..",
		                  text);
	SCOPED(mem) char *from = mem_printf("%.*s", (int)(dots - text), text);
	*range_out = (struct range){0, INT64_MAX};
	if (!parse_end(from, &range_out->from_ns, err) || !parse_end(dots + 2, &range_out->to_ns, err))
		return false;
	if (range_out->from_ns == range_out->to_ns)
		return fail_usage(err, "the range '%.100s' is empty: it ends where it starts", text);
	return range_out->from_ns < range_out->to_ns ||
	       fail_usage(err, "the range '%.100s' is reversed: it ends before it starts", text);
}

bool range_fit(struct range *range, int64_t duration_ns, struct error *err)
{
	if (range->from_ns && range->from_ns >= duration_ns)
		return fail_usage(err, "the range starts at %s, beyond the trace, which ends at %s",
		                  format_duration(range->from_ns).text, format_duration(duration_ns).text);
	// One more, for the events at the very end.
	if (range->to_ns >= duration_ns)
		range->to_ns = range->from_ns ? duration_ns + (duration_ns < INT64_MAX) : 0;
	return true;
}
