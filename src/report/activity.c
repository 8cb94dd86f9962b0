#include "report/activity.h"

#include "base/text.h"
#include "model/event_kinds.h"
#include "query/pivot.h"
#include "report/sheet.h"

#define DURATIONS ", sum(duration_ns) as duration_ns, max(duration_ns) as longest_ns"
#define TIMES "count" DURATIONS
#define REQUESTS "distinct(request) as count" DURATIONS
#define SIZE ", sum(size) as size"

static const struct activity {
	const char *name, *report, *table;
	enum event_id event;
	const char *show, *where;
} activities[] = {
        {"disk reads", "disk", "disk_io", EVENT_disk_io, REQUESTS SIZE, "op = 'read'"},
        {"disk writes", "disk", "disk_io", EVENT_disk_io, REQUESTS SIZE, "op = 'write'"},
        {"disk flushes", "disk", "disk_io", EVENT_disk_io, REQUESTS, "op = 'flush'"},
        {"page faults", "faults", "faults", EVENT_fault, TIMES},
        {"file operations", "files", "file_io", EVENT_file_operation, TIMES SIZE},
        {"network calls", "network", "network", EVENT_network, TIMES SIZE, "op IN ('send', 'receive')"},
        {"messages and signals", "ipc", "ipc", EVENT_ipc, TIMES SIZE},
        {"memory mappings", "vm", "vm", EVENT_vm_change, "distinct(allocation) as count" SIZE},
        {"heap allocations", "heap", "heap", EVENT_heap_change, "count" SIZE},
        {"system calls", "syscalls", "syscalls", EVENT_syscall, TIMES},
        {"readings of counters", "counters", "counters", EVENT_tally, "count"},
        {"spans and calls", "spans", "events", EVENT_event,
         "count, sum(self_ns) as duration_ns, max(duration_ns) as longest_ns", IS_SPAN},
        {"frames", "frames", "events", EVENT_event, TIMES, IS_WHOLE_FRAME},
        {"other events", "events", "events", EVENT_event, "count", "kind IS NULL"},
};

static const struct {
	const char *name;
	enum column_type type;
} figures[] = {
        {"count", TYPE_COUNT}, {"size", TYPE_BYTES}, {"duration_ns", TYPE_DURATION}, {"longest_ns", TYPE_DURATION}};

static bool add_activity(const struct activity *activity, struct range range, const char *where, struct result *result,
                         struct error *err)
{
	SCOPED(mem) char *both = where && activity->where ? mem_printf("(%s) AND %s", where, activity->where) : NULL;
	struct pivot pivot = {{activity->table, range,
	                       both    ? both
	                       : where ? where
	                               : activity->where},
	                      NULL,
	                      activity->show};
	SCOPED(result) struct result *totals = NULL;
	if (!pivot_run(result->model, &pivot, &totals, err))
		return false;
	if (!totals->row_count || !sheet_integer(totals, 0, "count"))
		return true;
	result_add(result, value_text(string_of(activity->name)));
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		result_add(result, sheet_value(totals, 0, figures[i].name));
	result_add(result, value_text(string_of(activity->report)));
	return true;
}

bool activity_find(struct model *model, struct range range, const char *where, struct result **result_out,
                   struct error *err)
{
	SCOPED(result) struct result *result = result_create(model);
	result_add_column(result, "activity", TYPE_TEXT);
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		result_add_column(result, figures[i].name, figures[i].type);
	result_add_column(result, "report", TYPE_TEXT);
	for (const struct activity *activity = activities; activity < activities + COUNT_OF(activities); activity++)
		if (model->trace->row_counts[activity->event] && !add_activity(activity, range, where, result, err))
			return false;
	*result_out = MOVE(result);
	return true;
}
