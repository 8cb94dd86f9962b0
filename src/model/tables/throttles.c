#include "model/event_rows.h"

enum {
	TIME,
	CPU,
	THREAD,
	CGROUP,
	REFILL
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it was taken off its CPU, or woken in vain"},
        {"cpu", TYPE_NUMBER, CPU, lookup_cpu, "CPU that it was queued on"},
        THREAD_COLUMNS(THREAD),
        {"cgroup", TYPE_TEXT, CGROUP, lookup_id, "The group whose quota it is, which may lie above the thread's own"},
        {"refill_ns", TYPE_DURATION, REFILL, NULL, "Time until that group's next period", .starts_at = "time_ns"},
};

static const struct preset_decl presets[] = {
        {"By control group", "cgroup, process, thread", "count, sum(refill_ns)", "sum(refill_ns)"},
};

static const struct graph_decl graphs[] = {
        {"cgroup", "By control group", GRAPH_AREAS, "cgroup", "sum(refill_ns)", .preset = 0},
};

DEFINE_EVENT_ROWS(
        build_rows, EVENT_throttle,
        {[TIME] = "time_ns", [CPU] = "cpu", [THREAD] = "thread", [CGROUP] = "cgroup", [REFILL] = "refill_ns"});

const struct table_decl throttles_table = {
        .name = "throttles",
        .title = "CPU quotas",
        .about = "a thread held back because its control group has used its CPU quota",
        .notes = "In `switches` that time is part of `ready_ns`.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "refill_ns"},
        .view = {.listed = "time_ns, cpu, process, thread, tid, refill_ns, cgroup",
                 .sort = "time_ns",
                 .group = "cgroup, process",
                 .measures = "count, sum(refill_ns)"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};
