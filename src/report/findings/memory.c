// Processes whose memory keeps growing. One that takes what it needs and then stays level is healthy.
#include "base/search.h"
#include "report/findings/finder.h"

enum {
	LEAST_GROWTH_BYTES = 16 << 20,
	PARTS = 4, // of the time of its growth, in each of which it must grow
};

struct reading {
	int64_t time_ns, size;
};

struct growth {
	uint32_t process;
	struct reading first, last;
};

static int64_t size_at(const struct reading *readings, size_t count, int64_t time_ns)
{
	return readings[COUNT_BEFORE(count, at, readings[at].time_ns <= time_ns) - 1].size;
}

// From the last time at which it was near its smallest, to its peak. `end_ns` is the end of what is looked at.
static bool find_growth(const struct reading *readings, size_t count, int64_t end_ns, struct growth *growth)
{
	if (count <= PARTS)
		return false;
	size_t peak = 0, low = 0;
	for (size_t i = 0; i < count; i++)
		peak = readings[i].size > readings[peak].size ? i : peak;
	int64_t least = readings[peak].size;
	for (size_t i = 0; i < peak; i++)
		least = MIN(least, readings[i].size);
	// It begins after the first step up from there, which may be a start-up of any size.
	for (size_t i = 0; i < peak; i++)
		low = readings[i].size - least <= (readings[peak].size - least) / 50 ? i : low;
	low += low < peak;
	struct reading first = growth->first = readings[low], last = growth->last = readings[peak];
	int64_t rise = last.size - first.size, length_ns = last.time_ns - first.time_ns;
	if (rise < MAX(LEAST_GROWTH_BYTES, first.size / 10) || length_ns < NS_PER_S ||
	    end_ns - last.time_ns > MAX(length_ns / 2, NS_PER_S))
		return false;
	for (int64_t part = 1, before = first.size; part <= PARTS; part++) {
		int64_t size = size_at(readings, count, last.time_ns - length_ns / PARTS * (PARTS - part));
		if (size - EXCHANGE(before, size) < rise / PARTS / 4)
			return false;
	}
	return true;
}

static int compare_growths(const void *left, const void *right)
{
	const struct growth *a = left, *b = right;
	return COMPARE(b->last.size - b->first.size, a->last.size - a->first.size);
}

// With the heap in the trace, the finding can name the code.
static bool add_leak(struct finder *finder, struct finding *finding)
{
	SCOPED(result) struct result *top = NULL;
	if (!finder_first(finder, (struct selection){"heap", finding->range, buffer_text(&finding->where)}, "site",
	                  "sum(impact) as impact", &top))
		return false;
	if (sheet_integer(top, 0, "impact") < LEAST_GROWTH_BYTES / 4)
		return true;
	buffer_printf(&finding->evidence, " %s of that was allocated in %.200s.",
	              format_size(sheet_integer(top, 0, "impact")).text, first_text(top, "site"));
	finding->table = "heap";
	finding->graph = "outstanding";
	return true;
}

static bool add_growth(struct finder *finder, const struct growth *growth)
{
	struct range range = {growth->first.time_ns, growth->last.time_ns};
	struct finding *finding =
	        finder_add(finder, (struct finding){"growing_memory", range, growth->process, .command = "report",
	                                            .table = "counters", .graph = "resident"});
	int pid = model_process(finder->model, growth->process)->pid;
	double per_second = MIN(ratio_of(growth->last.size - growth->first.size, length_of(range)) * NS_PER_S, 0x1p62);
	buffer_printf(&finding->title, "Growing memory: %s", process_name(finder->model, growth->process));
	buffer_printf(&finding->evidence,
	              "The anonymous memory of process %d rose steadily from %s to %s, by %s a second.", pid,
	              format_size(growth->first.size).text, format_size(growth->last.size).text,
	              format_size((int64_t)per_second).text);
	if (!add_leak(finder, finding))
		return false;
	buffer_printf(&finding->arguments, "%s --pid %d", strcmp(finding->table, "heap") ? "memory" : "heap", pid);
	return true;
}

bool find_growing_memory(struct finder *finder)
{
	enum {
		PROCESS,
		TIME,
		SIZE
	};
	struct pivot pivot = {
	        {"counters", finder->range, "name = 'process.anonymous' AND process_key > 0 AND size >= 0"},
	        .show = "process_key, time_ns, size",
	        .sort = "process_key, time_ns"};
	SCOPED(result) struct result *rows = NULL;
	if (!pivot_run(finder->model, &pivot, &rows, finder->err))
		return false;
	struct range range = model_range(finder->model, finder->range);
	int64_t end_ns = MIN(range.to_ns, finder->model->end_ns);
	SCOPED(vec) VEC(struct reading) readings = {0};
	SCOPED(vec) VEC(struct growth) growths = {0};
	for (size_t row = 0; row < rows->row_count;) {
		struct growth growth = {result_get(rows, row, PROCESS).integer};
		for (readings.count = 0;
		     row < rows->row_count && result_get(rows, row, PROCESS).integer == growth.process; row++)
			vec_push(&readings, (struct reading){MAX(result_get(rows, row, TIME).integer, range.from_ns),
			                                     result_get(rows, row, SIZE).integer});
		// One that ends early, as a compiler does in a build, gives it all back.
		int64_t exit_ns = model_process(finder->model, growth.process)->end_ns;
		if ((exit_ns == MISSING || exit_ns >= end_ns - length_of((struct range){range.from_ns, end_ns}) / 10) &&
		    find_growth(readings.items, readings.count, end_ns, &growth))
			vec_push(&growths, growth);
	}
	vec_sort(&growths, compare_growths);
	for (size_t i = 0; i < MIN(growths.count, MOST_OF_A_KIND); i++)
		if (!add_growth(finder, &growths.items[i]))
			return false;
	return true;
}
