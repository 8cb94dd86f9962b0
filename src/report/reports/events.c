#include "report/grouped.h"

static const char *const names[] = {"name", "provider", "process", "stack", "time", NULL};

static const struct grouping groupings[] = {
        {"provider, name", "count, min(time_ns) as first_ns, max(time_ns) as last_ns"},
        {"provider", "count, distinct(name) as names"},
        {"process, pid, provider, name", "count"},
        {"provider, name, process, stack", "count", "provider name process count"},
        {NULL, "time_ns, cpu, process, tid, provider, name, duration_ns, fields", "time_ns process tid name fields"},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return grouped_run(request, "events", "tracepoint,drivers,input,provider,usdt,function",
	                   &groupings[request->by], out, err);
}

const struct report events_report = {
        .help = "events of programs, tracepoints and input", .options = TAKES_GROUPED, .groupings = names, .run = run};
