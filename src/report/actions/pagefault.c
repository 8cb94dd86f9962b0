#include "report/action.h"
#include "report/fields.h"

static const struct field counted[] = {PROCESS_FIELD,       {"Count", 10, "count"}, {"Time", 10, "duration_ns"},
                                       {"Hard", 0, "hard"}, {"Type", 10, "kind"},   {0}};

static const struct field listed[] = {
        {"TimeStamp", 10, "time_ns"},
        THREAD_FIELDS,
        {"VirtualAddr", 18, "address"},
        {"ElapsedTime", 0, "duration_ns"},
        {"Hard", 0, "hard"},
        {"Type", 10, "kind"},
        {"FileName", 0, "path"},
        {0},
};

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	action_expect(request, EVENT_fault, "ALL_FAULTS");
	struct pivot counts = {{"faults"}, "process, pid, hard, kind", "count, duration_ns", "count"};
	struct pivot list = {
	        {"faults"}, NULL, "time_ns, process, pid, tid, address, duration_ns, hard, kind, path", "time_ns"};
	bool detail = action_has(request, "detail");
	return action_write_pivot(request, detail ? list : counts, detail ? listed : counted, out, err);
}

static const struct action_option options[] = {ACTION_RANGE, {"detail", NULL, "every fault"}, {0}};

const struct action pagefault_action = {"pagefault", "page faults by process and type", options, .run = run};
