#include "report/action.h"
#include "report/fields.h"
#include "report/sheet.h"

#define THREADS "waker_kind, waker_process, waker_pid, waker_tid, process, pid, tid"
// clang-format off
#define WAKE_FIELDS \
	{PROCESS_HEADING, PROCESS_WIDTH, "waker_process", FIELD_PROCESS, "waker_pid"}, {"ThreadID", 10, "waker_tid"}, \
	{"Rdy " PROCESS_HEADING, PROCESS_WIDTH, "process", FIELD_PROCESS, "pid"}, {"Rdy TID", 10, "tid"}, \
	{"Waker", 7, "waker_kind"}
// clang-format on

static const struct field counted[] = {
        {"Count", 10, "count"}, WAKE_FIELDS, {"Waits", 10, "wait_ns"}, {"Ready", 10, "ready_ns"}, {0}};
static const struct field listed[] = {
        {"SwitchInTime", 0, "time_ns"}, WAKE_FIELDS, {"Waits", 10, "wait_ns"}, {"Ready", 10, "ready_ns"}, {0}};

static bool write_stacks(const struct action_request *request, struct pivot pivot, struct output *out,
                         struct error *err)
{
	SCOPED(result) struct result *result = NULL;
	pivot.group = THREADS ", waker_stack";
	if (!action_pivot(request, pivot, &result, err))
		return false;
	action_start_part(out);
	fields_write_headings(counted, out);
	for (size_t row = 0; row < result->row_count && !out->write_errno; row++) {
		fields_write_row(&(struct field_table){counted, result}, row, out);
		fields_write_stack(request->model, sheet_integer(result, row, "waker_stack"), out);
		output_end_line(out);
	}
	return true;
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	action_expect(request, EVENT_wakeup, "DISPATCHER");
	struct selection woken = {"switches", .where = "waker_kind IS NOT NULL"};
	struct pivot counts = {woken, THREADS, "count, wait_ns, ready_ns", "count, wait_ns"};
	struct pivot list = {woken, NULL, "time_ns, wait_ns, ready_ns, " THREADS, "time_ns"};
	bool lists = action_has(request, "list"), stacks = action_has(request, "stacks");
	if ((action_has(request, "counts") || !(lists || stacks)) &&
	    !action_write_pivot(request, counts, counted, out, err))
		return false;
	return (!lists || action_write_pivot(request, list, listed, out, err)) &&
	       (!stacks || write_stacks(request, counts, out, err));
}

static const struct action_option options[] = {
        ACTION_RANGE,
        {"counts", NULL, "by waker and woken thread (the default)"},
        {"list", NULL, "every wake-up"},
        {"stacks", NULL, "the counts by the waker's stack too"},
        {0},
};

const struct action readythread_action = {"readythread", "who woke whom", options, .run = run};
