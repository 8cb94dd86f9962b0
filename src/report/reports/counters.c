#include "base/parse.h"
#include "report/readings.h"

#define PERF_PREFIX "perf."

enum {
	BY_PROCESS,
	BY_NAME,
	BY_STACK
};

enum {
	MOST_PERF_COLUMNS = 64
};

static const char *const groupings[] = {"process", "name", "stack", NULL};

static const struct figure_column cpu = {"cpu_ns", TYPE_DURATION, "process.cpu", FIGURE_CHANGE};

static const struct figure_column others[] = {
        {"instructions_per_cycle", TYPE_COUNT, "perf.instructions", FIGURE_RATIO, "perf.cycles"},
        {"read", TYPE_BYTES, "process.read", FIGURE_CHANGE},
        {"written", TYPE_BYTES, "process.written", FIGURE_CHANGE},
        {"threads", TYPE_COUNT, "process.threads", FIGURE_MOST},
        {"descriptors", TYPE_COUNT, "process.descriptors", FIGURE_MOST},
        {"disk_read", TYPE_BYTES, "process.disk_read", FIGURE_CHANGE},
        {"disk_written", TYPE_BYTES, "process.disk_written", FIGURE_CHANGE},
        {"faults", TYPE_COUNT, "process.faults", FIGURE_CHANGE},
        {"hard_faults", TYPE_COUNT, "process.hard_faults", FIGURE_CHANGE},
        {"switches", TYPE_COUNT, "process.switches", FIGURE_CHANGE},
        {"reads", TYPE_COUNT, "process.reads", FIGURE_CHANGE},
        {"writes", TYPE_COUNT, "process.writes", FIGURE_CHANGE},
};

static bool run_by_process(const struct request *request, struct output *out, struct error *err)
{
	SCOPED(vec) struct courses courses = {0};
	if (!courses_read(request, "process_key IS NOT NULL AND (unit IS NOT 'bytes' OR change IS NOT NULL)", &courses,
	                  err))
		return false;
	// The perf events come early, since they were asked for.
	SCOPED(vec) VEC(struct figure_column) columns = {0};
	vec_push(&columns, cpu);
	VEC_FOR(course, &courses) {
		const char *name = course->name.text;
		bool is_new = name && starts_with(name, PERF_PREFIX);
		VEC_FOR(column, &columns)
			is_new = is_new && strcmp(column->name, name) != 0;
		if (!is_new || columns.count > MOST_PERF_COLUMNS || name[strcspn(name, " ")])
			continue;
		bool is_time = course->unit.text && !strcmp(course->unit.text, "ns");
		vec_push(&columns, (struct figure_column){name + strlen(PERF_PREFIX),
		                                          is_time ? TYPE_DURATION : TYPE_COUNT, name, FIGURE_CHANGE});
	}
	for (size_t i = 0; i < COUNT_OF(others); i++)
		vec_push(&columns, others[i]);
	return courses_write_by_process(request, &courses, columns.items, columns.count, "counters", out, err);
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	static const struct grouping samples = {"name, process, stack", "count", "count name process",
	                                        "provider = 'counters'"};
	if (request->by == BY_STACK)
		return grouped_run(request, "events", "counters", &samples, out, err);
	return request->by == BY_NAME ? courses_write(request, "1", "counters", out, err)
	                              : run_by_process(request, out, err);
}

const struct report counters_report = {
        .help = "each program's CPU time, I/O and perf events; stacks of sampled events",
        .options = TAKES_GROUPED & ~TAKES(TID),
        .groupings = groupings,
        .run = run,
};
