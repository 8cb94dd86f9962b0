#include "model/event_rows.h"

enum {
	TIME
};

static const struct column_decl columns[] = {{"time_ns", TYPE_TIME, TIME, NULL, "When"}};
static const struct preset_decl presets[] = {{"All", NULL, "time_ns"}};
static const struct graph_decl graphs[] = {{"count", "Count", GRAPH_BARS, NULL, "count"}};

DEFINE_EVENT_ROWS(build_rows, EVENT_event, {[TIME] = "time_ns"});

const struct table_decl syscalls_table = {
        .name = "syscalls",
        .title = "syscalls",
        .about = "UNBUILT",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns"},
        .view = {.listed = "time_ns", .sort = "time_ns", .measures = "count"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};
