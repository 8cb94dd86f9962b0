#include "report/grouped.h"

#define TOTALS \
	"count as operations, count(error) as errors, sum(duration_ns) as total_ns, max(duration_ns) as max_ns, " \
	"sum(size) as size"
#define SHOWN "total_ns operations errors max_ns size "

static const char *const names[] = {"file", "folder", "process", "op", "error", "stack", NULL};
static const struct grouping groupings[] = {
        {"path,op", TOTALS, SHOWN "op path"},
        {"folder", TOTALS, SHOWN "folder"},
        {"process,pid,process_key,op", TOTALS, SHOWN "op pid process"},
        {"op", TOTALS ", median(duration_ns) as median_ns, p99(duration_ns) as p99_ns", SHOWN "median_ns p99_ns op"},
        {"error,op,process,path", "count as operations", "operations error op process path", "error IS NOT NULL"},
        {"process,op,stack", TOTALS, SHOWN "op process"},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return grouped_run(request, "file_io", "files", &groupings[request->by], out, err);
}

const struct report files_report = {
        .help = "file operations: time, bytes and errors", .options = TAKES_GROUPED, .groupings = names, .run = run};
