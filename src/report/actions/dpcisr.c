#include <inttypes.h>

#include "base/units.h"
#include "report/fields.h"
#include "report/intervals.h"
#include "report/sheet.h"

enum {
	BUCKET_COUNT = 10
};

static const struct section {
	const char *option, *title, *where;
} sections[] = {
        {"dpc", "DPC Info", "kind IN ('softirq', 'tasklet', 'timer')"},
        {"isr", "Interrupt Info", "kind IN ('irq', 'nmi', 'hrtimer')"},
};

// The row after the last one of this row's module.
static size_t module_end(const struct result *result, size_t first)
{
	size_t end = first;
	while (end < result->row_count &&
	       sheet_text(result, end, "module").text == sheet_text(result, first, "module").text)
		end++;
	return end;
}

static struct string module_of(const struct result *result, size_t row)
{
	struct string module = sheet_text(result, row, "module");
	return module.text ? module : string_of("Unknown");
}

static void write_usage_row(const struct result *usage, size_t row, size_t end, const struct intervals *cpus,
                            struct output *out)
{
	size_t first = row;
	double length_ns = (double)MAX(cpus->range.to_ns - cpus->range.from_ns, 1);
	VEC_FOR(cpu, &cpus->series) {
		while (row < end && sheet_integer(usage, row, "cpu") < cpu->key.integer)
			row++;
		bool has_any = row < end && sheet_integer(usage, row, "cpu") == cpu->key.integer;
		int64_t cpu_ns = has_any ? sheet_integer(usage, row, "duration_ns") : 0;
		buffer_printf(&out->pending, "%s%9" PRId64 " %6.2f", cpu == cpus->series.items ? "" : ", ",
		              microseconds(cpu_ns), 100 * (double)cpu_ns / length_ns);
	}
	field_add_text(&out->pending, module_of(usage, first), 0);
	output_end_line(out);
}

static bool write_usage(const struct action_request *request, const struct section *section,
                        const struct intervals *cpus, struct output *out, struct error *err)
{
	struct pivot pivot = {{"interrupts", .where = section->where}, "module, cpu", "duration_ns", "module, cpu"};
	SCOPED(result) struct result *usage = NULL;
	if (!action_pivot(request, pivot, &usage, err))
		return false;
	fields_print(out,
	             "CPU Usage Summing By Module For the Whole Trace\n\nCPU Usage from %" PRId64 " us to %" PRId64
	             " us:\n",
	             microseconds(cpus->range.from_ns), microseconds(cpus->range.to_ns));
	VEC_FOR(cpu, &cpus->series)
		buffer_printf(&out->pending, "%*sCPU %" PRId64 " Usage, ", cpu->key.integer < 10 ? 5 : 4, "",
		              cpu->key.integer);
	output_end_line(out);
	VEC_FOR(cpu, &cpus->series)
		buffer_add_text(&out->pending, "     usec      %, ");
	fields_print(out, "Module");
	for (size_t row = 0, end; row < usage->row_count; row = end)
		write_usage_row(usage, row, end = module_end(usage, row), cpus, out);
	return true;
}

static void write_bar(int64_t bound_us, int64_t count, int64_t total, struct output *out)
{
	fields_print(out, "Elapsed Time, > %8" PRId64 " usecs AND <= %8" PRId64 " usecs, %6" PRId64 ", or %6.2f%%",
	             bound_us / 2, bound_us, count, 100.0 * (double)count / (double)total);
}

static void write_histogram(const struct result *buckets, size_t first, size_t end, bool named, struct output *out)
{
	int64_t total = 0, next_us = 1;
	for (size_t row = first; row < end; row++)
		total += sheet_integer(buckets, row, "count");
	buffer_printf(&out->pending, "\nTotal = %" PRId64, total);
	if (named) {
		buffer_add_text(&out->pending, " for module ");
		field_add_plain(&out->pending, module_of(buckets, first));
	}
	output_end_line(out);
	for (size_t row = first; row < end; row++) {
		int64_t bound_us = MAX(microseconds(sheet_integer(buckets, row, "up_to_ns")), 1);
		for (; next_us < bound_us; next_us *= 2)
			write_bar(next_us, 0, total, out);
		write_bar(bound_us, sheet_integer(buckets, row, "count"), total, out);
		next_us = 2 * bound_us;
	}
	fields_print(out, "Total,%47s%6" PRId64, "", total);
}

static bool write_histograms(const struct action_request *request, const struct section *section, bool by_module,
                             struct output *out, struct error *err)
{
	SCOPED(mem) char *where = mem_printf("%s AND up_to_ns IS NOT NULL", section->where);
	struct pivot pivot = {{"interrupts", .where = where},
	                      by_module ? "module, up_to_ns" : "up_to_ns",
	                      "count",
	                      by_module ? "module, +up_to_ns" : "+up_to_ns"};
	SCOPED(result) struct result *buckets = NULL;
	if (!action_pivot(request, pivot, &buckets, err))
		return false;
	for (size_t row = 0, end; row < buckets->row_count; row = end)
		write_histogram(buckets, row, end = module_end(buckets, row), by_module, out);
	return true;
}

static void write_distribution(const struct intervals *intervals, struct output *out)
{
	action_start_part(out);
	fields_print(out, "Distribution of %" PRId64 " ms intervals by usage:\n",
	             intervals->step_ns / (int64_t)NS_PER_MS);
	buffer_printf(&out->pending, "%22s", "Usage");
	VEC_FOR(cpu, &intervals->series)
		buffer_printf(&out->pending, ", %*sCpu %" PRId64, cpu->key.integer < 10 ? 2 : 1, "", cpu->key.integer);
	output_end_line(out);
	for (int bucket = 0; bucket < BUCKET_COUNT; bucket++) {
		buffer_printf(&out->pending, "%6s %3d%% AND <= %3d%%", bucket ? ">" : ">=", bucket * 100 / BUCKET_COUNT,
		              (bucket + 1) * 100 / BUCKET_COUNT);
		VEC_FOR(cpu, &intervals->series) {
			int64_t count = 0;
			for (size_t i = 0; i < intervals->count; i++) {
				struct range part = interval_at(intervals, i);
				double share = (double)(cpu->amounts[i] - 1) / (double)(part.to_ns - part.from_ns);
				count += (int)MIN(share * BUCKET_COUNT, BUCKET_COUNT - 1) == bucket;
			}
			field_add_integer(&out->pending, count, 7);
		}
		output_end_line(out);
	}
}

static bool measure(const struct action_request *request, const struct section *section, const char *option,
                    int64_t step_ns, struct intervals *intervals, struct error *err)
{
	struct interval_query query = {"interrupts", section->where, "cpu", "sum(duration_ns)", option, step_ns};
	return intervals_run(request, &query, intervals, err) && intervals_fill_cpus(request->model, intervals, err);
}

static bool write_section(const struct action_request *request, const struct section *section, struct output *out,
                          struct error *err)
{
	bool sums = action_has(request, "summary"), timed = action_has(request, "interval");
	bool bucketed = action_has(request, "bucket"), all = !(sums || timed || bucketed);
	SCOPED(intervals) struct intervals usage = {0};
	SCOPED(intervals) struct intervals buckets = {0};
	if (!measure(request, section, "interval", NS_PER_S, &usage, err) ||
	    ((all || bucketed) && !measure(request, section, "bucket", 2 * NS_PER_S, &buckets, err)))
		return false;
	action_start_part(out);
	fields_print(out, "--------------------------\n%s\n--------------------------", section->title);
	if ((all || sums) &&
	    !(write_usage(request, section, &usage, out, err) && write_histograms(request, section, false, out, err) &&
	      write_histograms(request, section, true, out, err)))
		return false;
	if (all || timed)
		intervals_write(&usage, "Cpu ", INTERVAL_USED, out);
	if (all || bucketed)
		write_distribution(&buckets, out);
	return true;
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	action_expect(request, EVENT_interrupt, "DPC+INTERRUPT");
	bool both = !action_has(request, "dpc") && !action_has(request, "isr");
	for (const struct section *section = sections; section < sections + COUNT_OF(sections); section++)
		if ((both || action_has(request, section->option)) && !write_section(request, section, out, err))
			return false;
	return true;
}

static const struct action_option options[] = {
        ACTION_RANGE,
        {"dpc", NULL, "only softirqs, tasklets and timers"},
        {"isr", NULL, "only hard interrupts and high-resolution timers"},
        {"summary", NULL, "time by module and CPU, and histograms"},
        {"interval", "[SECONDS]", "each CPU's share in each interval (1 s)"},
        {"bucket", "[SECONDS]", "how many intervals had which share (2 s)"},
        {0},
};

const struct action dpcisr_action = {"dpcisr", "soft and hard interrupts", options, .run = run};
