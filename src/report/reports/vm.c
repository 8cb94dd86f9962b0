#include "report/allocations.h"

#define CALLS "distinct(allocation)"
#define SIZES ALLOCATION_SIZES(CALLS)
#define STACKS "process, kind, stack"

static const char *const names[] = {"process", "kind", "file", "unfreed", ALLOCATION_GROUPING_NAMES, NULL};
static const struct grouping groupings[] = {
        {"process,pid", SIZES, "allocated peak unfreed calls largest pid process"},
        {"process,pid,kind", SIZES, "allocated peak unfreed calls largest kind pid process"},
        {"path", SIZES ", distinct(process_key) as processes", "allocated unfreed calls processes path",
         "path IS NOT NULL"},
        LEAKS_GROUPING(CALLS, STACKS),
        ALLOCATION_GROUPINGS(CALLS, STACKS),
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
