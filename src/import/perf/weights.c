// Which of a file's events stand for CPU time. A sample's weight is proportional to its period, as in perf report.
#include <inttypes.h>

#include "base/units.h"
#include "import/perf/file.h"
#include "symbols/addresses.h"

enum {
	MOST_GAPS = 1 << 14
};

// How well an event's count follows CPU time.
enum fitness {
	FIT_NOT,
	FIT_HARDWARE,
	FIT_CYCLES,
	FIT_CLOCK
};

// 0 for a fixed period.
static double interval_ns(const struct perf_event_attr *attr)
{
	return attr->freq && attr->sample_freq ? (double)NS_PER_S / (double)attr->sample_freq : 0;
}

void perf_count_sample(struct perf_event *event, uint64_t time_ns, int32_t tid, uint64_t period)
{
	event->sample_count++;
	event->period_sum += (double)period;
	uint64_t gap_ns =
	        tid == event->last_tid && time_ns > event->last_ns && event->last_ns ? time_ns - event->last_ns : 0;
	if (gap_ns && event->gaps_ns.count < MOST_GAPS)
		vec_push(&event->gaps_ns, gap_ns);
	// The kernel starts from a period of 1.
	double due_ns = event->attr.sample_type & PERF_SAMPLE_PERIOD ? interval_ns(&event->attr) : 0;
	if ((gap_ns || period == 1) && (double)gap_ns < due_ns / 2)
		event->early_ns += due_ns - (double)gap_ns;
	event->last_tid = tid;
	event->last_ns = time_ns;
}

// For a file that lacks the names.
static const char *usual_name(struct perf_file *file, const struct perf_event_attr *attr)
{
	static const char *const names[][10] = {
	        [PERF_TYPE_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses", "branches",
	                                "branch-misses", "bus-cycles", "stalled-cycles-frontend",
	                                "stalled-cycles-backend", "ref-cycles"},
	        [PERF_TYPE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations",
	                                "minor-faults", "major-faults", "alignment-faults", "emulation-faults",
	                                "dummy"},
	};
	if (attr->type < COUNT_OF(names) && (uint32_t)attr->config < COUNT_OF(names[0]))
		return names[attr->type][(uint32_t)attr->config];
	SCOPED(mem) char *name = mem_printf("type %u, config 0x%" PRIx64, attr->type, (uint64_t)attr->config);
	return arena_text(&file->arena, name, strlen(name));
}

static enum fitness fitness_of(const struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	if (!event->sample_count || attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT ||
	    attr->sample_period == 1)
		return FIT_NOT;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return attr->config <= PERF_COUNT_SW_TASK_CLOCK ? FIT_CLOCK : FIT_NOT;
	bool is_cycles =
	        attr->type == PERF_TYPE_HARDWARE ? !(uint32_t)attr->config : strstr(event->name, "cycles") != NULL;
	return is_cycles ? FIT_CYCLES : FIT_HARDWARE;
}

// A machine with two kinds of core counts on each with its own event, such as cpu_atom/cycles/.
static bool is_on_other_cores(const struct perf_event *event, const struct perf_event *chosen)
{
	const char *name = strchr(event->name, '/'), *chosen_name = strchr(chosen->name, '/');
	bool is_same = name && chosen_name ? !strcmp(name, chosen_name)
	                                   : (uint32_t)event->attr.config == (uint32_t)chosen->attr.config;
	return is_same && fitness_of(event) == fitness_of(chosen) && fitness_of(event) != FIT_CLOCK &&
	       (event->attr.type != chosen->attr.type || event->attr.config >> 32 != chosen->attr.config >> 32);
}

static void weigh(struct perf_file *file, struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	event->is_cpu_time = true;
	if (attr->freq)
		machine_count_fact(file->tracepoints->machine, "", "sample_hz", (uint32_t)attr->sample_freq);
	if (fitness_of(event) == FIT_CLOCK && (!attr->freq || attr->sample_type & PERF_SAMPLE_PERIOD)) {
		event->ns_per_count = 1;
		return;
	}
	vec_sort_by_address(&event->gaps_ns);
	size_t middle = event->gaps_ns.count / 2;
	double usual_ns =
	        interval_ns(attr) || !event->gaps_ns.count ? interval_ns(attr) : (double)event->gaps_ns.items[middle];
	double sum_ns = usual_ns * (double)event->sample_count - event->early_ns;
	event->ns_per_count = MAX(sum_ns, 0) / MAX(event->period_sum, 1);
	if (!attr->freq || fitness_of(event) == FIT_HARDWARE)
		import_warn(file->import, "the samples count %s, so the CPU time that they stand for is an estimate",
		            event->name);
}

void perf_weigh_events(struct perf_file *file)
{
	struct perf_event *best = file->events.items;
	VEC_FOR(event, &file->events) {
		event->name = event->name ? event->name : usual_name(file, &event->attr);
		event->name_id = trace_writer_string(file->import->writer, event->name);
		best = fitness_of(event) > fitness_of(best) ? event : best;
		if (event->sample_count && event->attr.type != PERF_TYPE_TRACEPOINT)
			machine_count_fact(file->tracepoints->machine, "samples.", event->name, event->sample_count);
	}
	VEC_FOR(event, &file->events) {
		if (fitness_of(best) && (event == best || is_on_other_cores(event, best)))
			weigh(file, event);
		else if (event->sample_count && event->attr.type != PERF_TYPE_TRACEPOINT)
			import_warn(file->import,
			            "the samples of %s are in the table events, not among those of CPU time: "
			            "see the report 'events --by function'",
			            event->name);
	}
}
