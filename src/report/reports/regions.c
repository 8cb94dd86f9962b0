#include "report/grouped.h"

#define TIMES \
	"sum(duration_ns) as total_ns, count(duration_ns) as count, median(duration_ns) as median_ns, " \
	"p99(duration_ns) as p99_ns, max(duration_ns) as max_ns, sum(unfinished) as unfinished"
#define SHOWN "total_ns count median_ns p99_ns max_ns unfinished "

static const char *const names[] = {"region", "label", "thread", "time", NULL};
static const struct grouping groupings[] = {
        {"region", TIMES, SHOWN "region"},
        {"region, label", TIMES, SHOWN "region label"},
        {"region, process, thread, tid", TIMES, SHOWN "tid thread region"},
        {NULL, "time_ns, duration_ns, region, label, process, tid, stop_process, stop_tid, fields",
         "time_ns duration_ns region label process tid"},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	if (!request->has_regions)
		return fail_usage(err, "no region is defined: add --region 'NAME=START..STOP', or --regions FILE");
	return grouped_run(request, "regions", NULL, &groupings[request->by], out, err);
}

const struct report regions_report = {
        .help = "stretches from one event to another: --region, --regions",
        .options = TAKES_GROUPED,
        .groupings = names,
        .run = run,
};
