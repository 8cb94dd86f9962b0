#include "model/event_rows.h"

enum {
	TIME,
	THREAD,
	FROM,
	TO,
	REASON
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When"},
        THREAD_COLUMNS(THREAD),
        {"from_cpu", TYPE_NUMBER, FROM, NULL, "CPU that it left"},
        {"to_cpu", TYPE_NUMBER, TO, lookup_cpu, "CPU that it went to"},
        {"reason", TYPE_TEXT, REASON, lookup_id,
         "wakeup (placed as it woke), balance (moved while it could run) or affinity (no longer allowed there)"},
};

static const struct preset_decl presets[] = {
        {"By process and thread", "process, thread, tid, reason", "count", "count"},
        {"By CPU", "from_cpu, to_cpu, process", "count", "count"},
};

static const struct graph_decl graphs[] = {
        {"process", "By process", GRAPH_BARS, "process", "count", .preset = 0},
        {"reason", "By reason", GRAPH_BARS, "reason", "count", .preset = 0},
        {"cpu", "By CPU", GRAPH_BARS, "to_cpu", "count", .preset = 1},
};

DEFINE_EVENT_ROWS(build_rows, EVENT_migration,
                  {[TIME] = "time_ns", [THREAD] = "thread", [FROM] = "from_cpu", [TO] = "cpu", [REASON] = "reason"});

const struct table_decl migrations_table = {
        .name = "migrations",
        .title = "Migrations",
        .about = "a thread's move to another CPU",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns"},
        .view = {.listed = "time_ns, process, thread, tid, from_cpu, to_cpu, reason",
                 .sort = "time_ns",
                 .group = "process, thread, tid",
                 .measures = "count"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};
