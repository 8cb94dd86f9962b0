// What stands for the registry is the table `config_access`.
#include "report/action.h"
#include "report/fields.h"

// clang-format off
#define AMOUNT_FIELDS {"Count", 10, "count"}, {"ElapsedTime", 0, "duration_ns"}
// clang-format on

static const struct field by_process[] = {
        AMOUNT_FIELDS, PROCESS_FIELD, {"Operation", 0, "op"}, {"Key", 0, "path"}, {0}};
static const struct field by_key[] = {AMOUNT_FIELDS, {"Key", 0, "path"}, {0}};
static const struct field by_folder[] = {AMOUNT_FIELDS, {"Key", 0, "folder"}, {0}};

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	action_expect(request, EVENT_file_operation, "REGISTRY");
	int64_t limit = 0;
	if (!action_integer(request, "counts", 0, &limit, err))
		return false;
	struct pivot pivot = {{"config_access", .where = action_has(request, "unknown") ? NULL : "path IS NOT NULL"},
	                      "process, pid, op, path",
	                      "count, duration_ns",
	                      "count",
	                      limit};
	const struct field *fields = by_process;
	if (action_has(request, "tree")) {
		pivot.group = pivot.sort = "folder";
		fields = by_folder;
	} else if (action_has(request, "counts")) {
		pivot.group = "path";
		fields = by_key;
	}
	return action_write_pivot(request, pivot, fields, out, err);
}

static const struct action_option options[] = {
        ACTION_RANGE,
        {"counts", "[N]", "by file alone; the N most used"},
        {"tree", NULL, "by folder"},
        {"unknown", NULL, "also what has no known path"},
        {0},
};

const struct action registry_action = {"registry", "use of configuration files", options, .run = run};
