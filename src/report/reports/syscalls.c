#include "report/grouped.h"

#define TOTALS "count as calls, count(error) as errors, sum(duration_ns) as total_ns"
#define SPREAD TOTALS ", avg(duration_ns) as mean_ns, p99(duration_ns) as p99_ns, max(duration_ns) as max_ns"

static const char *const names[] = {"name", "process", "thread", "error", "stack", NULL};
static const struct grouping groupings[] = {
        {"name", SPREAD, "total_ns calls errors mean_ns p99_ns max_ns name"},
        {"process,pid,process_key,name", SPREAD, "total_ns calls errors mean_ns max_ns name pid process"},
        {"process,pid,thread,tid,thread_key,name", SPREAD, "total_ns calls errors max_ns name tid thread process"},
        {"error,name,process", "count as calls", "calls error name process", "error IS NOT NULL"},
        {"process,name,stack", TOTALS, "total_ns calls errors name process"},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return grouped_run(request, "syscalls", "syscalls", &groupings[request->by], out, err);
}

const struct report syscalls_report = {
        .help = "system calls: counts, errors and time", .options = TAKES_GROUPED, .groupings = names, .run = run};
