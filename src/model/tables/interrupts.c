#include "base/units.h"
#include "model/event_rows.h"

enum {
	TIME,
	ELAPSED,
	OWN,
	BUCKET,
	UNFINISHED,
	CPU,
	THREAD,
	KIND,
	NAME,
	NUMBER,
	HANDLER,
	MODULE,
	FUNCTION,
	STACK
};

static DEFINE_LOOKUP(process, cell == THREAD_IDLE ? model_intern(model, "idle") : lookup_thread_process(model, cell));
static DEFINE_LOOKUP(thread, cell == THREAD_IDLE ? model_intern(model, "idle") : lookup_thread_name(model, cell));

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When the handler began"},
        {"duration_ns", TYPE_DURATION, OWN, NULL, "Its own CPU time, without what was nested in it",
         .starts_at = "time_ns", .part_of = "elapsed_ns"},
        {"elapsed_ns", TYPE_DURATION, ELAPSED, NULL, "From start to end, with nested handlers and a work item's waits",
         .starts_at = "time_ns"},
        {"up_to_ns", TYPE_DURATION, BUCKET, NULL, "`duration_ns` rounded up to a power of two of microseconds"},
        {"unfinished", TYPE_FLAG, UNFINISHED, NULL, "Whether the trace ended first"},
        {"cpu", TYPE_NUMBER, CPU, lookup_cpu, "CPU that it began on"},
        {"kind", TYPE_TEXT, KIND, lookup_id, "irq, nmi, softirq, tasklet, timer, hrtimer or work"},
        {"name", TYPE_TEXT, NAME, lookup_id, "The device, vector, softirq or work queue; otherwise the function"},
        {"number", TYPE_NUMBER, NUMBER, NULL, "Number of the interrupt line, vector or softirq"},
        {"module", TYPE_TEXT, MODULE, lookup_id, "The handler's driver; `kernel` if that is built in"},
        {"function", TYPE_TEXT, FUNCTION, lookup_id, "The handler"},
        {"process", TYPE_TEXT, THREAD, process, "Program that it landed on, or `idle`"},
        {"pid", TYPE_NUMBER, THREAD, lookup_thread_pid, "Process id"},
        {"thread", TYPE_TEXT, THREAD, thread, "Thread name"},
        {"tid", TYPE_NUMBER, THREAD, lookup_thread_tid, "Thread id"},
        {"process_key", TYPE_NUMBER, THREAD, lookup_thread_process_key, "Unique to one run of a program"},
        {"thread_key", TYPE_NUMBER, THREAD, lookup_id, "Unique to one thread of that run; 1 for an idle CPU"},
        STACK_COLUMNS("stack", STACK, "What it interrupted, and then the handler"),
};

#define TIME_TERMS "sum(duration_ns), count, avg(duration_ns), p99(duration_ns), max(duration_ns)", "sum(duration_ns)"
#define NO_WORK "kind != 'work'"

enum {
	BY_KIND,
	BY_MODULE,
	BY_CPU,
	HISTOGRAM,
	BY_THREAD,
	WORK
};

static const struct preset_decl presets[] = {
        [BY_KIND] = {"By kind and name", "kind, name, function", TIME_TERMS},
        [BY_MODULE] = {"By module and function", "module, function", TIME_TERMS},
        [BY_CPU] = {"By CPU", "cpu, kind, name", TIME_TERMS},
        [HISTOGRAM] = {"By duration", "kind, name, up_to_ns", "count, sum(duration_ns)", "count"},
        [BY_THREAD] = {"By what was interrupted", "process, thread, kind, name, stack", TIME_TERMS, NO_WORK},
        [WORK] = {"Work items", "name, function", "sum(duration_ns), sum(elapsed_ns), count, max(elapsed_ns)",
                  "sum(duration_ns)", "kind = 'work'"},
};

static const struct graph_decl graphs[] = {
        {"kind", "By kind", GRAPH_AREAS, "kind", "sum(duration_ns)", .preset = BY_KIND},
        {"function", "By handler", GRAPH_AREAS, "module, function", "sum(duration_ns)", .preset = BY_MODULE},
        {"cpu", "By CPU", GRAPH_AREAS, "cpu", "sum(duration_ns)", .preset = BY_CPU},
        {"lanes", "CPU lanes", GRAPH_SPANS, "cpu, kind", .preset = BY_CPU, .states = {{"running", "elapsed_ns"}},
         .label = "name"},
        {"count", "Count", GRAPH_BARS, "kind, name", "count", .preset = BY_KIND},
        {"duration", "Durations", GRAPH_SCATTER, "kind", "duration_ns", .preset = HISTOGRAM},
};

static int64_t bucket_of(int64_t duration_ns)
{
	if (duration_ns == MISSING)
		return MISSING;
	int64_t bound_ns = NS_PER_US;
	while (bound_ns < duration_ns)
		bound_ns *= 2;
	return bound_ns;
}

// A handler that began before the trace is cut to it.
static void fill_durations(struct table_build *build)
{
	struct store *stores = build->stores;
	build_values(build, BUCKET, STORE_SMALL, build->row_count);
	for (size_t row = 0; row < build->row_count; row++) {
		int64_t own_ns = store_get(&stores[OWN], row);
		int64_t cut_ns = own_ns < 0 ? MISSING : MIN(own_ns, store_get(&stores[ELAPSED], row));
		if (cut_ns != own_ns)
			store_set(&stores[OWN], row, cut_ns);
		store_set(&stores[BUCKET], row, bucket_of(cut_ns));
	}
}

static void fill_blank(struct store *store, size_t row, int64_t text)
{
	if (!store->form || text == MISSING || store_get(store, row))
		return;
	store_set(store, row, text);
	store->code_count = MAX(store->code_count, (uint32_t)text + 1);
}

static void fill_names(struct model *model, struct table_build *build)
{
	struct store *stores = build->stores;
	for (size_t row = 0; row < build->row_count; row++) {
		uint32_t handler = store_get(&stores[HANDLER], row);
		if (!handler)
			continue;
		int64_t function = lookup_function(model, handler);
		fill_blank(&stores[MODULE], row, lookup_module(model, handler));
		fill_blank(&stores[FUNCTION], row, function);
		fill_blank(&stores[NAME], row, function);
	}
}

static bool build_rows(struct model *model, struct table_build *build, struct error *err)
{
	static const struct event_rows rows = {EVENT_interrupt,
	                                       {[TIME] = "time_ns",
	                                        [ELAPSED] = "duration_ns",
	                                        [OWN] = "own_ns",
	                                        [UNFINISHED] = "unfinished",
	                                        [CPU] = "cpu",
	                                        [THREAD] = "thread",
	                                        [KIND] = "kind",
	                                        [NAME] = "name",
	                                        [NUMBER] = "number",
	                                        [HANDLER] = "handler",
	                                        [MODULE] = "module",
	                                        [FUNCTION] = "function",
	                                        [STACK] = "stack"}};
	bool wants_durations = build_wants(build, OWN) || build_wants(build, BUCKET);
	bool wants_names = build_wants(build, NAME) || build_wants(build, MODULE) || build_wants(build, FUNCTION);
	build->wanted |= (wants_durations ? 1U << OWN | 1U << ELAPSED : 0) | (wants_names ? 1U << HANDLER : 0);
	if (!event_rows_build(&rows, model, build, err))
		return false;
	if (wants_durations)
		fill_durations(build);
	if (wants_names)
		fill_names(model, build);
	return true;
}

const struct table_decl interrupts_table = {
        .name = "interrupts",
        .title = "Interrupts",
        .about = "a hard or soft interrupt, timer or work item",
        .notes = "Nested time counts once in `duration_ns`, so it can be added up. The thread is the one that the "
                 "handler landed on, and whose `run_ns` in `switches` leaves that time out; but a work item is its "
                 "worker's own job, and counts in both.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "elapsed_ns"},
        .view = {.listed = "time_ns, cpu, duration_ns, kind, name, module, function, process, tid",
                 .sort = "time_ns",
                 .group = "kind, name",
                 .measures = "sum(duration_ns), count, max(duration_ns)",
                 .weight = "duration_ns"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};
