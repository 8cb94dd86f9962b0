#include "report/grouped.h"

static const char *const names[] = {"time", NULL};
static const struct grouping groupings[] = {{"time_ns", "count"}};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return grouped_run(request, "events", "interrupts", &groupings[request->by], out, err);
}

const struct report interrupts_report = {.help = "UNBUILT", .options = TAKES_GROUPED, .groupings = names, .run = run};
