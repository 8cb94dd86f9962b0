#include "base/units.h"
#include "report/allocation_totals.h"
#include "report/sheet.h"

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	action_expect(request, EVENT_heap_change, "-heap");
	SCOPED(result) struct result *unknown = NULL;
	if (!action_pivot(request, (struct pivot){{"heap", .where = "freed_by = 'unknown'"}, .show = "count"}, &unknown,
	                  err))
		return false;
	int64_t count = sheet_integer(unknown, 0, "count");
	SCOPED(mem)
	char *sentence = mem_printf("the frees of %s blocks may have been lost, so they do not count as outstanding",
	                            format_count(count).text);
	if (count)
		request->warn(sentence);
	return allocation_totals_write(request, "heap", "realloc", out, err);
}

const struct action heap_action = {"heap", "allocations on the heap", allocation_options, .run = run};
