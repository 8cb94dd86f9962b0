#include "report/readings.h"

enum {
	BY_PROCESS,
	BY_KIND
};

static const char *const groupings[] = {"process", "kind", NULL};

static const struct figure_column columns[] = {
        {"peak", TYPE_BYTES, "process.peak_resident", FIGURE_MOST},
        {"max_resident", TYPE_BYTES, "process.resident", FIGURE_MOST},
        {"mean_resident", TYPE_BYTES, "process.resident", FIGURE_MEAN},
        {"growth", TYPE_BYTES, "process.resident", FIGURE_GROWTH},
        {"max_anonymous", TYPE_BYTES, "process.anonymous", FIGURE_MOST},
        {"max_swapped", TYPE_BYTES, "process.swapped", FIGURE_MOST},
};

static bool run(const struct request *request, struct output *out, struct error *err)
{
	if (request->by == BY_KIND)
		return courses_write(request, "name LIKE 'memory.%'", "memory", out, err);
	SCOPED(vec) struct courses courses = {0};
	if (!courses_read(
	            request,
	            "name IN ('process.peak_resident', 'process.resident', 'process.anonymous', 'process.swapped')",
	            &courses, err))
		return false;
	// Asked for nothing in particular, text starts with the machine.
	if (courses.count && out->format == FORMAT_TEXT && !request->options[OPTION_BY] && !request->where &&
	    !request->options[OPTION_SORT]) {
		struct request whole = *request;
		whole.limit = 0;
		if (!courses_write(&whole, "name LIKE 'memory.%'", "memory", out, err))
			return false;
		output_end_line(out);
	}
	return courses_write_by_process(request, &courses, columns, COUNT_OF(columns), "memory", out, err);
}

const struct report memory_report = {
        .help = "memory in use, and each program's resident size",
        .options = TAKES_GROUPED & ~TAKES(TID),
        .groupings = groupings,
        .run = run,
};
