#include "report/grouped.h"

#define TOTALS "count as operations, count(error) as errors, max(changes) as changed"

static const char *const names[] = {"file", "folder", "process", "change", "missing", "stack", NULL};
static const struct grouping groupings[] = {
        {"path,process", TOTALS, "operations errors changed process path"},
        {"folder", TOTALS, "operations errors changed folder"},
        {"process,pid,process_key", TOTALS ", distinct(path) as files", "operations errors changed files pid process"},
        {"path,target,op,process,pid", "count as operations, max(time_ns) as last_ns",
         "last_ns operations op pid process path target", "changes = 1"},
        {"path,process", "count as operations", "operations process path", "error = 'ENOENT'"},
        {"process,path,stack", TOTALS, "operations errors changed process path"},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return grouped_run(request, "config_access", "config,files", &groupings[request->by], out, err);
}

const struct report config_report = {
        .help = "who read or changed configuration", .options = TAKES_GROUPED, .groupings = names, .run = run};
