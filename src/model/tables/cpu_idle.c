#include "model/event_rows.h"

enum {
	TIME,
	DURATION,
	CPU,
	STATE,
	DEPTH,
	UNFINISHED
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When the CPU entered the state"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "How long it stayed", .starts_at = "time_ns"},
        {"cpu", TYPE_NUMBER, CPU, lookup_cpu, "CPU"},
        {"state", TYPE_TEXT, STATE, lookup_id, "The driver's name for the state, such as C6; `idle` without a driver"},
        {"depth", TYPE_NUMBER, DEPTH, NULL, "Its number; deeper states have higher ones"},
        {"unfinished", TYPE_FLAG, UNFINISHED, NULL, "Whether the trace ended first"},
};

#define STAY_TERMS "sum(duration_ns), count, avg(duration_ns), max(duration_ns)", "sum(duration_ns)"

static const struct preset_decl presets[] = {
        {"By state and CPU", "state, cpu", STAY_TERMS},
        {"By CPU and state", "cpu, state", STAY_TERMS},
        {"Stays", NULL, "time_ns, duration_ns, cpu, state"},
};

static const struct graph_decl graphs[] = {
        {"state", "By state", GRAPH_AREAS, "state", "sum(duration_ns)", .preset = 0},
        {"cpu", "Idle states of each CPU", GRAPH_SPANS, "cpu", .preset = 1, .states = {{"idle", "duration_ns"}},
         .label = "state"},
        {"entries", "Idle states entered", GRAPH_BARS, "cpu", "count", .preset = 1},
};

DEFINE_EVENT_ROWS(build_rows, EVENT_idle,
                  {[TIME] = "time_ns",
                   [DURATION] = "duration_ns",
                   [CPU] = "cpu",
                   [STATE] = "state",
                   [DEPTH] = "depth",
                   [UNFINISHED] = "unfinished"});

const struct table_decl cpu_idle_table = {
        .name = "cpu_idle",
        .title = "CPU idle states",
        .about = "a CPU's stay in an idle state",
        .notes = "The state is the one that the kernel asked for; the processor may choose a shallower one.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "duration_ns"},
        .view = {.listed = "time_ns, duration_ns, cpu, state",
                 .sort = "time_ns",
                 .group = "state",
                 .measures = "sum(duration_ns), count",
                 .weight = "duration_ns"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};
