#include "report/subject.h"

#include <inttypes.h>

#include "report/report.h"
#include "report/sheet.h"
#include "report/top_waits.h"

enum {
	FINEST_SHARE = 200, // of the trace, for a wait to be named
	ACTIVE_SHARE = 100, // a program is active if it ran for this part of the trace
};

static void add_key(struct buffer *list, int64_t key)
{
	buffer_printf(list, "%s%" PRId64, list->count ? "," : "process_key IN (", key);
}

bool subject_is_machine(const struct facts *facts)
{
	const char *scope = facts_text(facts, "scope");
	return !scope || !strcmp(scope, "machine") || !strcmp(scope, "PID namespace");
}

// The first program that the command's pid ran, and all that descend from it. Creators have lower keys.
void subject_find(const struct facts *facts, struct buffer *where)
{
	const struct model *model = facts->rows->model;
	int64_t pid = facts_integer(facts, "command_pid");
	SCOPED(mem) bool *inside = mem_zarray(model->processes.count, sizeof(bool));
	for (size_t key = 1; pid && subject_is_machine(facts) && key < model->processes.count; key++) {
		const struct process *process = model_process(model, key);
		inside[key] = inside[process->creator] ||
		              (process->pid == pid && process->origin == ORIGIN_EXEC && !where->count);
		if (inside[key])
			add_key(where, (int64_t)key);
	}
	buffer_add(where, ")", where->count > 0);
}

static bool is_recorder(const struct model *model, int64_t key)
{
	const char *name = model_text(model, model_process(model, key)->name).text;
	return name && !strcmp(name, "wholetrace");
}

// On a whole machine most programs do nothing but wait. What counts is the waits of those that ran, and any that
// the kernel could not interrupt, such as for a disk. The recorder's threads wait for all of any trace.
static bool select_active(struct model *model, struct range range, int64_t duration_ns, struct buffer *where,
                          struct error *err)
{
	SCOPED(result) struct result *runs = NULL;
	if (!pivot_run(model, &(struct pivot){{"switches", range}, "process_key", "run_ns"}, &runs, err))
		return false;
	add_key(where, 0);
	for (size_t row = 0; row < runs->row_count; row++) {
		int64_t key = sheet_integer(runs, row, "process_key");
		if (sheet_integer(runs, row, "run_ns") >= duration_ns / ACTIVE_SHARE && !is_recorder(model, key))
			add_key(where, key);
	}
	buffer_add_text(where, ") OR state = 'blocked'");
	return true;
}

bool subject_waits(const struct facts *facts, struct range range, const char *chosen, size_t limit,
                   struct result **result_out, int64_t *ready_ns_out, struct error *err)
{
	struct model *model = facts->rows->model;
	int64_t duration_ns = request_duration_ns(&(struct request){model, range});
	SCOPED(buffer) struct buffer where = {0};
	if (chosen)
		buffer_add_text(&where, chosen);
	else
		subject_find(facts, &where);
	if (!where.count && subject_is_machine(facts) && !select_active(model, range, duration_ns, &where, err))
		return false;
	struct top_waits_query query = {
	        {"switches", range, where.count ? buffer_text(&where) : NULL}, limit, duration_ns / FINEST_SHARE};
	return top_waits_find(model, &query, result_out, ready_ns_out, err);
}
