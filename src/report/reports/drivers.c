#include "report/grouped.h"

#define DRIVERS "provider = 'drivers'"
#define TIMES "sum(duration_ns) as total_ns, count, max(duration_ns) as longest_ns"

static const char *const names[] = {"subject", "name", "process", "stack", "time", NULL};

static const struct grouping groupings[] = {
        {"name, subject", TIMES, NULL, DRIVERS},
        {"name", TIMES, NULL, DRIVERS},
        {"process, pid, name", TIMES, NULL, DRIVERS},
        {"name, process, stack", TIMES, "name process total_ns count longest_ns", DRIVERS},
        {NULL, "time_ns, duration_ns, process, tid, name, subject, fields", "time_ns duration_ns process name fields",
         DRIVERS},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return grouped_run(request, "events", "drivers", &groupings[request->by], out, err);
}

const struct report drivers_report = {.help = "module loads, initcalls and device power callbacks",
                                      .options = TAKES_GROUPED,
                                      .groupings = names,
                                      .run = run};
