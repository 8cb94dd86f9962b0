#include "base/units.h"
#include "report/cell.h"
#include "report/facts.h"
#include "report/grouped.h"
#include "report/sheet.h"
#include "report/subject.h"

enum {
	BY_HANDLER,
	BY_MODULE,
	BY_KIND,
	BY_THREAD,
	BY_STACK,
	BY_CPU,
	BY_DURATION
};
static const char *const names[] = {"handler", "module", "kind", "thread", "stack", "cpu", "duration", NULL};

#define MEASURES "sum(duration_ns) as cpu_ns, count, avg(duration_ns) as mean_ns, max(duration_ns) as longest_ns"
#define SHOWN "cpu_ns count mean_ns longest_ns "
#define HANDLER "kind,name,module,function"
#define NO_WORK "kind != 'work'"

static const struct grouping groupings[] = {
        [BY_HANDLER] = {HANDLER, MEASURES, SHOWN "kind name function module"},
        [BY_MODULE] = {"module,kind", MEASURES, SHOWN "kind module"},
        [BY_KIND] = {"kind", MEASURES, SHOWN "kind"},
        [BY_THREAD] = {"process,pid,thread,tid,thread_key", MEASURES, SHOWN "tid thread pid process", NO_WORK},
        [BY_STACK] = {"kind,name,process,stack", MEASURES, SHOWN "kind name process", NO_WORK},
};

enum {
	TEXT_HISTOGRAMS = 6,
	BAR_COLUMNS = 30
};

// Where a CPU's time went.
struct cpu_time {
	int64_t thread_ns, hard_ns, soft_ns, count;
	bool is_seen;
};

struct cpu_times {
	struct cpu_time *items;
	size_t count, capacity;
};

static struct cpu_time *cpu_of_row(struct cpu_times *cpus, const struct result *result, size_t row)
{
	uint16_t cpu = sheet_integer(result, row, "cpu");
	while (cpus->count <= cpu)
		vec_push(cpus, (struct cpu_time){0});
	cpus->items[cpu].is_seen = true;
	return &cpus->items[cpu];
}

static bool is_kind(const struct result *result, size_t row, const char *name)
{
	struct string kind = sheet_text(result, row, "kind");
	return kind.text && !strcmp(kind.text, name);
}

static bool add_interrupts(const struct request *request, struct cpu_times *cpus, struct error *err)
{
	struct pivot pivot = {request_selection(request, "interrupts"), "cpu,kind",
	                      "sum(duration_ns) as cpu_ns, count"};
	SCOPED(result) struct result *sums = NULL;
	if (!pivot_run(request->model, &pivot, &sums, err))
		return false;
	for (size_t row = 0; row < sums->row_count; row++) {
		if (is_kind(sums, row, "work"))
			continue;
		struct cpu_time *cpu = cpu_of_row(cpus, sums, row);
		bool is_hard = is_kind(sums, row, "irq") || is_kind(sums, row, "nmi") || is_kind(sums, row, "hrtimer");
		*(is_hard ? &cpu->hard_ns : &cpu->soft_ns) += sheet_integer(sums, row, "cpu_ns");
		cpu->count += sheet_integer(sums, row, "count");
	}
	return true;
}

static bool add_threads(const struct request *request, struct cpu_times *cpus, struct error *err)
{
	struct pivot pivot = {{"switches", request->range}, "cpu", "sum(run_ns) as cpu_ns"};
	SCOPED(result) struct result *sums = NULL;
	if (!pivot_run(request->model, &pivot, &sums, err))
		return false;
	for (size_t row = 0; row < sums->row_count; row++)
		if (sheet_value(sums, row, "cpu").kind)
			cpu_of_row(cpus, sums, row)->thread_ns = sheet_integer(sums, row, "cpu_ns");
	return true;
}

// Threads are left out if a filter chooses among the interrupts, and idle time unless the trace has all the rest.
static bool write_cpus(const struct request *request, struct output *out, struct error *err)
{
	const uint64_t *counts = request->model->trace->row_counts;
	bool has_threads = counts[EVENT_switch] && !request->where;
	SCOPED(facts) struct facts facts = {0};
	SCOPED(vec) struct cpu_times cpus = {0};
	if (!facts_load(request->model, &facts, err) || !add_interrupts(request, &cpus, err) ||
	    (has_threads && !add_threads(request, &cpus, err)))
		return false;
	bool has_idle = has_threads && subject_is_machine(&facts) && !counts[EVENT_lost];

	SCOPED(result) struct result *result = result_create(request->model);
	result_add_column(result, "cpu", TYPE_NUMBER);
	result_add_column(result, "count", TYPE_COUNT);
	static const char *const durations[] = {"hard_ns", "soft_ns", "thread_ns", "idle_ns"};
	for (size_t i = 0; i < COUNT_OF(durations); i++)
		result_add_column(result, durations[i], TYPE_DURATION);
	result_add_column(result, "interrupt_percent", TYPE_PERCENT);
	int64_t wall_ns = request_duration_ns(request);
	size_t limit = limit_rows(request->limit, out, SIZE_MAX), seen_count = 0;
	VEC_FOR(cpu, &cpus) {
		if (!cpu->is_seen || seen_count++ >= limit)
			continue;
		int64_t interrupt_ns = cpu->hard_ns + cpu->soft_ns;
		int64_t cells[] = {cpu - cpus.items,
		                   cpu->count,
		                   cpu->hard_ns,
		                   cpu->soft_ns,
		                   has_threads ? cpu->thread_ns : MISSING,
		                   has_idle ? MAX(wall_ns - interrupt_ns - cpu->thread_ns, 0) : MISSING};
		for (size_t i = 0; i < COUNT_OF(cells); i++)
			result_add(result, value_integer(cells[i]));
		result_add(result, cell_percent(interrupt_ns, wall_ns));
	}
	result->full_row_count = seen_count;
	sheet_write(&(struct sheet){result, .plain_headings = true}, out);
	return true;
}

// The rows of one handler in a pivot by handler and bucket.
struct histogram {
	size_t first, end;
	int64_t cpu_ns, count, tallest;
};

static bool is_same_handler(const struct result *result, size_t row, size_t other)
{
	static const char *const keys[] = {"kind", "name", "module", "function"};
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (sheet_text(result, row, keys[i]).text != sheet_text(result, other, keys[i]).text)
			return false;
	return true;
}

static struct histogram histogram_from(const struct result *buckets, size_t first)
{
	struct histogram histogram = {first, first};
	for (; histogram.end < buckets->row_count && is_same_handler(buckets, first, histogram.end); histogram.end++) {
		int64_t count = sheet_integer(buckets, histogram.end, "count");
		histogram.cpu_ns += sheet_integer(buckets, histogram.end, "cpu_ns");
		histogram.count += count;
		histogram.tallest = MAX(histogram.tallest, count);
	}
	return histogram;
}

static int compare_histograms(const void *left, const void *right)
{
	const struct histogram *a = left, *b = right;
	return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns) : COMPARE(a->first, b->first);
}

static void write_word(const struct result *result, size_t row, const char *column, enum ink ink, const char *after,
                       struct output *out)
{
	struct string text = sheet_text(result, row, column);
	output_text(out, ink, text.text ? text : string_of("unknown"));
	output_printf(out, INK_FAINT, "%s", after);
}

static void write_bar(const struct histogram *histogram, int64_t bound_ns, int64_t count, struct output *out)
{
	output_printf(out, INK_PLAIN, "  <= %9s us %11s %5.1f%%", format_count(bound_ns / NS_PER_US).text,
	              format_count(count).text, 100.0 * (double)count / (double)histogram->count);
	if (count)
		output_printf(out, INK_WARM, "  %.*s", (int)((count * BAR_COLUMNS - 1) / histogram->tallest + 1),
		              "##############################");
	output_end_line(out);
}

static void write_histogram(const struct result *buckets, const struct histogram *histogram, struct output *out)
{
	size_t first = histogram->first;
	write_word(buckets, first, "kind", INK_STRONG, " ", out);
	if (sheet_text(buckets, first, "name").text != sheet_text(buckets, first, "function").text)
		write_word(buckets, first, "name", INK_STRONG, " ", out);
	write_word(buckets, first, "module", INK_KERNEL, "!", out);
	write_word(buckets, first, "function", INK_KERNEL, ": ", out);
	output_printf(out, INK_PLAIN, "%s in %s", format_duration(histogram->cpu_ns).text,
	              format_count(histogram->count).text);
	output_end_line(out);
	int64_t next_ns = sheet_integer(buckets, first, "up_to_ns");
	for (size_t row = first; row < histogram->end; row++) {
		int64_t bound_ns = sheet_integer(buckets, row, "up_to_ns");
		for (; next_ns < bound_ns; next_ns *= 2)
			write_bar(histogram, next_ns, 0, out);
		if (bound_ns)
			write_bar(histogram, bound_ns, sheet_integer(buckets, row, "count"), out);
		next_ns = 2 * bound_ns;
	}
	output_end_line(out);
}

static bool write_histograms(const struct request *request, struct output *out, struct error *err)
{
	bool is_text = out->format == FORMAT_TEXT;
	struct pivot pivot = {request_selection(request, "interrupts"), HANDLER ",up_to_ns",
	                      "count, sum(duration_ns) as cpu_ns", HANDLER ",+up_to_ns",
	                      is_text || request->limit == SIZE_MAX ? 0 : request->limit};
	SCOPED(result) struct result *buckets = NULL;
	if (!pivot_run(request->model, &pivot, &buckets, err))
		return false;
	if (!is_text) {
		sheet_write(&(struct sheet){buckets}, out);
		return true;
	}
	SCOPED(vec) VEC(struct histogram) histograms = {0};
	for (size_t row = 0; row < buckets->row_count; row = histograms.items[histograms.count - 1].end)
		vec_push(&histograms, histogram_from(buckets, row));
	vec_sort(&histograms, compare_histograms);
	size_t shown = MIN(limit_rows(request->limit, out, TEXT_HISTOGRAMS), histograms.count);
	for (size_t i = 0; i < shown; i++)
		write_histogram(buckets, &histograms.items[i], out);
	if (shown < histograms.count)
		output_paragraph(out, INK_FAINT, "%zu more handlers: --limit all shows them.",
		                 histograms.count - shown);
	// With nothing to show, the usual report says why.
	return shown || grouped_run(request, "interrupts", "interrupts", &groupings[BY_HANDLER], out, err);
}

static bool check(const struct request *request, enum format format, struct error *err)
{
	(void)format;
	return request->by < BY_CPU || !request->options[OPTION_SORT] ||
	       fail_usage(err, "--by %s has an order of its own: leave out --sort", names[request->by]);
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	bool has_any = request->model->trace->row_counts[EVENT_interrupt];
	if (request->by == BY_DURATION)
		return write_histograms(request, out, err);
	if (request->by == BY_CPU && has_any)
		return write_cpus(request, out, err);
	if (!grouped_run(request, "interrupts", "interrupts",
	                 &groupings[request->by == BY_CPU ? BY_HANDLER : request->by], out, err))
		return false;
	if (out->format == FORMAT_TEXT && !request->options[OPTION_BY] && has_any)
		output_paragraph(out, INK_FAINT,
		                 "--by duration draws histograms, and --by cpu shows each CPU's share.");
	return true;
}

const struct report interrupts_report = {
        .help = "interrupts, timers and work items",
        .options = TAKES_GROUPED,
        .groupings = names,
        .check = check,
        .run = run,
};
