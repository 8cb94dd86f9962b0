#include "report/action.h"
#include "report/fields.h"

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	static const struct field fields[] = {
	        PROCESS_FIELD, {"Count", 10, "count"}, {"IO Time", 10, "duration_ns"}, {"FileName", 0, "path"}, {0}};
	action_expect(request, EVENT_fault, "HARD_FAULTS");
	struct pivot pivot = {{"faults", .where = "hard"},
	                      "process, pid, path",
	                      "count, duration_ns",
	                      action_has(request, "file") ? "path, count" : "process, pid, count"};
	return action_write_pivot(request, pivot, fields, out, err);
}

static const struct action_option options[] = {
        ACTION_RANGE, {"file", NULL, "sorted by file, not by process"}, {"bytes"}, {0}};

const struct action hardfault_action = {"hardfault", "major page faults by process and file", options, .run = run};
