// Programs that hog a CPU, CPUs that threads queue for, and quotas that hold them back.
#include <inttypes.h>

#include "report/filter.h"
#include "report/findings/finder.h"
#include "report/shares.h"

enum {
	LEAST_NAMED_PERCENT = 10 // below it, the top function explains nothing
};

static bool add_hog(struct finder *finder, const struct burst *burst, size_t others)
{
	bool sampled = finder->model->trace->row_counts[EVENT_sample];
	struct finding *finding =
	        finder_add(finder, (struct finding){"cpu_hog", burst->range, burst_process(burst), .command = "report",
	                                            .graph = "thread", .table = sampled ? "samples" : "switches"});
	int pid = model_process(finder->model, finding->process)->pid;
	buffer_printf(&finding->title, "CPU hog: %s", process_name(finder->model, burst->key));
	buffer_printf(&finding->arguments, "%s --pid %d", sampled ? "cpu" : "waits", pid);
	buffer_printf(&finding->evidence, "Process %d used %d%% of a CPU for %s", pid,
	              percent_of(burst->amount, length_of(burst->range)),
	              format_duration(length_of(burst->range)).text);
	if (sampled) {
		SCOPED(result) struct result *top = NULL;
		struct selection from = {"samples", burst->range, buffer_text(&finding->where)};
		if (!finder_first(finder, from, "function", "sum(run_ns) as run_ns", &top))
			return false;
		int percent = percent_of(sheet_integer(top, 0, "run_ns"), burst->amount);
		if (percent >= LEAST_NAMED_PERCENT)
			buffer_printf(&finding->evidence, ", %d%% of it in %.200s", percent,
			              first_text(top, "function"));
	}
	buffer_add_char(&finding->evidence, '.');
	if (others)
		buffer_printf(&finding->evidence, " %zu more of that name hogged one too.", others);
	return true;
}

static bool same_name(const struct model *model, const struct burst *a, const struct burst *b)
{
	return model_process(model, burst_process(a))->name == model_process(model, burst_process(b))->name;
}

bool find_cpu_hogs(struct finder *finder)
{
	struct model *model = finder->model;
	const char *table = model->trace->row_counts[EVENT_sample] ? "samples" : "switches";
	// Half a second is nothing in a long trace, and the whole story in a short one.
	int64_t length_ns = request_duration_ns(&(struct request){model, finder->range});
	struct burst_query query = {"process_key", "sum(run_ns)", NS_PER_S * 3 / 4,
	                            MIN(MAX(length_ns / 4, NS_PER_S / 2), 2 * NS_PER_S)};
	SCOPED(vec) struct bursts bursts = {0};
	if (!finder_bursts(finder, table, NULL, &query, &bursts))
		return false;
	VEC_FOR(burst, &bursts) {
		size_t larger = 0, smaller = 0;
		VEC_FOR(other, &bursts) {
			larger += other < burst && same_name(model, other, burst);
			smaller += other > burst && same_name(model, other, burst);
		}
		if (burst_process(burst) && !larger && finder_has_room(finder, "cpu_hog") &&
		    !add_hog(finder, burst, smaller))
			return false;
	}
	return true;
}

// One finding stands for all the CPUs whose queues were long while the worst one's was.
static bool add_queue(struct finder *finder, const struct bursts *bursts)
{
	struct range range = bursts->items->range;
	SCOPED(buffer) struct buffer cpus = {0};
	size_t count = 0;
	VEC_FOR(burst, bursts)
		if (burst->key >= 0 && burst->range.from_ns < range.to_ns && burst->range.to_ns > range.from_ns)
			buffer_printf(&cpus, "%s%" PRId64, count++ ? "," : "", burst->key);
	if (!count)
		return true;
	SCOPED(mem) char *where = mem_printf("cpu IN (%s)", buffer_text(&cpus));
	struct selection from = {"switches", range, where};
	SCOPED(result) struct result *waiter = NULL, *runner = NULL, *held = NULL;
	if (!finder_first(finder, from, "process", "sum(ready_ns) as ready_ns", &waiter) ||
	    !finder_first(finder, from, "process", "sum(on_cpu_ns) as on_cpu_ns", &runner) ||
	    !finder_first(finder, (struct selection){"throttles", range, where}, NULL, "sum(refill_ns) as held_ns",
	                  &held))
		return false;
	// Threads that a quota holds back are ready too, beside a CPU that may be idle.
	if (sheet_integer(held, 0, "held_ns") > shares_total(waiter, "ready_ns") / 2)
		return true;
	struct finding *finding = finder_add(finder, (struct finding){"run_queue", range, .command = "table",
	                                                              .table = "switches", .graph = "ready"});
	buffer_add_text(&finding->where, where);
	if (count == 1)
		buffer_printf(&finding->title, "Saturated run queue: CPU %s", buffer_text(&cpus));
	else
		buffer_printf(&finding->title, "Saturated run queues: %zu CPUs", count);
	buffer_printf(&finding->evidence, "For %s, %.1f threads on average were ready but not running; %s waited %s.",
	              format_duration(length_of(range)).text,
	              ratio_of(shares_total(waiter, "ready_ns"), length_of(range)), first_text(waiter, "process"),
	              format_duration(sheet_integer(waiter, 0, "ready_ns")).text);
	int64_t capacity_ns = (int64_t)count * length_of(range);
	int recorded_percent = percent_of(shares_total(runner, "on_cpu_ns"), capacity_ns);
	const char *which = count == 1 ? "that CPU" : "those CPUs";
	if (recorded_percent < 50)
		buffer_printf(&finding->evidence, " The recorded threads had only %d%% of %s.", recorded_percent,
		              which);
	else
		buffer_printf(&finding->evidence, " %s had %d%% of %s.", first_text(runner, "process"),
		              percent_of(sheet_integer(runner, 0, "on_cpu_ns"), capacity_ns), which);
	buffer_add_text(&finding->arguments, "switches --group process --show ready_ns,run_ns --where");
	shell_add_phrase(&finding->arguments, string_in(&finding->where));
	return true;
}

bool find_run_queues(struct finder *finder)
{
	struct burst_query query = {"cpu", "sum(ready_ns)", NS_PER_S * 9 / 10, NS_PER_S / 2};
	SCOPED(vec) struct bursts bursts = {0}, lasting = {0};
	if (!finder_bursts(finder, "switches", NULL, &query, &bursts))
		return false;
	// A pool whose threads all wake at once makes a long queue that is gone in a moment.
	VEC_FOR(burst, &bursts)
		if (length_of(burst->range) >= NS_PER_S / 4)
			vec_push(&lasting, *burst);
	return !lasting.count || add_queue(finder, &lasting);
}

static bool add_quota(struct finder *finder, const struct burst *burst)
{
	const char *cgroup = model_text(finder->model, MAX(burst->key, 0)).text;
	struct finding *finding = finder_add(finder, (struct finding){"cpu_quota", burst->range, .command = "why",
	                                                              .table = "throttles", .graph = "cgroup"});
	filter_add_text(&finding->where, "cgroup", cgroup);
	SCOPED(result) struct result *top = NULL;
	if (!finder_first(finder, (struct selection){"throttles", burst->range, buffer_text(&finding->where)},
	                  "process, tid", "sum(refill_ns) as held_ns, count", &top))
		return false;
	buffer_printf(&finding->title, "CPU quota used up: %s", cgroup ? cgroup : "[unknown]");
	buffer_printf(&finding->evidence, "In %s its threads were stopped %s times, for %s in all; one of %s for %s.",
	              format_duration(length_of(burst->range)).text, format_count(shares_total(top, "count")).text,
	              format_duration(burst->amount).text, first_text(top, "process"),
	              format_duration(sheet_integer(top, 0, "held_ns")).text);
	buffer_printf(&finding->arguments, "--tid %d", (int)sheet_integer(top, 0, "tid"));
	return true;
}

bool find_quotas(struct finder *finder)
{
	struct burst_query query = {"cgroup", "sum(refill_ns)", NS_PER_S / 10, NS_PER_S / 10};
	SCOPED(vec) struct bursts bursts = {0};
	if (!finder_bursts(finder, "throttles", NULL, &query, &bursts))
		return false;
	VEC_FOR(burst, &bursts)
		if (finder_has_room(finder, "cpu_quota") && !add_quota(finder, burst))
			return false;
	return true;
}
