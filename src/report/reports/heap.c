#include "base/units.h"
#include "report/allocations.h"
#include "report/sheet.h"

enum {
	OVERVIEW_ROWS = 5
};

static const char *const names[] = {"process", ALLOCATION_GROUPING_NAMES, NULL};
static const struct grouping groupings[] = {
        {"process, pid, process_key", ALLOCATION_SIZES("count") ", sum(temporary) as temporary",
         "allocated peak unfreed calls temporary largest pid process"},
        ALLOCATION_GROUPINGS("count", "process, stack"),
};

static const struct {
	const char *title, *by;
	struct grouping grouping;
} sections[] = {
        {"Never freed", "leaks", LEAKS_GROUPING("count", "process, site")},
        {"At the peak", "peak", PEAK_GROUPING("count", "process, site")},
        {"Freed within 1 ms", "churn", CHURN_GROUPING("count", "process, site")},
};

static bool write_sections(const struct request *request, struct output *out, struct error *err)
{
	for (size_t i = 0; i < COUNT_OF(sections); i++) {
		const struct grouping *grouping = &sections[i].grouping;
		SCOPED(mem) char *where = request_condition(request, grouping->where);
		struct pivot pivot = {
		        {"heap", request->range, where}, grouping->group, grouping->show, .limit = OVERVIEW_ROWS};
		SCOPED(result) struct result *result = NULL;
		if (!pivot_run(request->model, &pivot, &result, err))
			return false;
		if (!result->row_count)
			continue;
		output_end_line(out);
		output_printf(out, INK_STRONG, "%s", sections[i].title);
		output_printf(out, INK_FAINT, "   --by %s has the stacks", sections[i].by);
		output_end_line(out);
		sheet_write(
		        &(struct sheet){result, .columns = grouping->columns, .plain_headings = true, .terse = true},
		        out);
	}
	return true;
}

static bool write_doubts(const struct request *request, struct output *out, struct error *err)
{
	SCOPED(mem) char *where = request_condition(request, "freed_by = 'unknown'");
	SCOPED(result) struct result *result = NULL;
	if (!pivot_run(request->model,
	               &(struct pivot){{"heap", request->range, where}, .show = "count, sum(size) as size"}, &result,
	               err))
		return false;
	int64_t count = result->row_count ? sheet_integer(result, 0, "count") : 0;
	if (!count)
		return true;
	output_end_line(out);
	output_paragraph(
	        out, INK_WARM,
	        "Events were lost, so it is unknown whether %s block%s of %s in all %s freed. They do not count as leaks.",
	        format_count(count).text, count == 1 ? "" : "s", format_size(sheet_integer(result, 0, "size")).text,
	        count == 1 ? "was" : "were");
	return true;
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	if (!grouped_run(request, "heap", "heap", &groupings[request->by], out, err))
		return false;
	return out->format != FORMAT_TEXT ||
	       ((request->options[OPTION_BY] || write_sections(request, out, err)) && write_doubts(request, out, err));
}

const struct report heap_report = {
        .help = "malloc and new: leaks, the peak, and short-lived blocks",
        .options = TAKES_GROUPED,
        .groupings = names,
        .run = run,
};
