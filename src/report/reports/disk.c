#include "report/grouped.h"

#define TOTALS "sum(busy_ns) as busy_ns, sum(busy_ns) as busy_percent, distinct(request) as requests, sum(size) as size"
#define SPREAD \
	TOTALS ", avg(sequential) as sequential_percent, median(duration_ns) as median_ns, " \
	       "p99(duration_ns) as p99_ns, max(duration_ns) as max_ns, avg(queue_ns) as mean_queue_ns, " \
	       "avg(service_ns) as mean_service_ns, max(queue_depth) as max_queue_depth"

static const char *const names[] = {"file", "process", "disk", "kind", "stack", NULL};
static const struct grouping groupings[] = {
        {"path,process,op", SPREAD, "busy_ns requests size sequential_percent median_ns p99_ns op process path"},
        {"process,pid,process_key,disk", SPREAD,
         "busy_ns busy_percent requests size sequential_percent median_ns p99_ns disk pid process"},
        {"disk", SPREAD,
         "busy_ns busy_percent requests size sequential_percent median_ns p99_ns max_ns max_queue_depth disk"},
        {"disk,op,kind", SPREAD, "busy_ns requests size sequential_percent median_ns p99_ns max_ns op kind disk"},
        {"process,op,stack", TOTALS, "busy_ns requests size op process"},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return grouped_run(request, "disk_io", "disk", &groupings[request->by], out, err);
}

const struct report disk_report = {.help = "disk requests: busy time, bytes, latency and how sequential they were",
                                   .options = TAKES_GROUPED,
                                   .groupings = names,
                                   .run = run};
