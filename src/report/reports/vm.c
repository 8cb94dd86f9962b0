#include "report/grouped.h"

#define CALLS "distinct(allocation) as calls"
#define SIZES "sum(size) as allocated, sum(unfreed) as unfreed, " CALLS ", max(size) as largest"

static const char *const names[] = {"process", "kind", "file", "stack", "unfreed", NULL};
static const struct grouping groupings[] = {
        {"process,pid", SIZES, "allocated unfreed calls largest pid process"},
        {"process,pid,kind", SIZES, "allocated unfreed calls largest kind pid process"},
        {"path", SIZES ", distinct(process_key) as processes", "allocated unfreed calls processes path",
         "path IS NOT NULL"},
        {"process,kind,stack", SIZES, "allocated unfreed calls largest kind process"},
        {"process,kind,stack", "sum(unfreed) as unfreed, " CALLS, "unfreed calls kind process", "unfreed > 0"},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return grouped_run(request, "vm", "vm", &groupings[request->by], out, err);
}

const struct report vm_report = {
        .help = "mapped memory and its lifetimes",
        .options = TAKES_GROUPED,
        .groupings = names,
        .run = run,
};
