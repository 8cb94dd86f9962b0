#include "report/allocation_totals.h"

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	action_expect(request, EVENT_heap_change, "-heap");
	return allocation_totals_write(request, "heap", "realloc", out, err);
}

const struct action heap_action = {"heap", "allocations on the heap", allocation_options, .run = run};
