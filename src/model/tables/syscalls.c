#include "model/event_rows.h"
#include "model/outcome.h"

enum {
	TIME,
	DURATION,
	THREAD,
	NAME,
	RESULT,
	ERROR,
	INTERRUPTED,
	IS_32_BIT,
	UNFINISHED,
	STACK
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it was made"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "Until it returned, waits included", .starts_at = "time_ns"},
        THREAD_COLUMNS(THREAD),
        {"name", TYPE_TEXT, NAME, lookup_id, "The kernel's name for it, or syscall_NUMBER"},
        OUTCOME_COLUMNS,
        {"is_32_bit", TYPE_FLAG, IS_32_BIT, NULL, "It came through the 32-bit interface"},
        {"unfinished", TYPE_FLAG, UNFINISHED, NULL, "It was under way when the trace ended"},
        STACK_COLUMNS("stack", STACK, "The caller's stack"),
};

#define TIME_TERMS "sum(duration_ns), avg(duration_ns), max(duration_ns), count, count(error)"

enum {
	BY_NAME,
	BY_PROCESS,
	BY_THREAD,
	BY_STACK,
	FAILURES,
	EACH
};

static const struct preset_decl presets[] = {
        [BY_NAME] = {"By name", "name, process", TIME_TERMS, "count"},
        [BY_PROCESS] = {"By process and name", "process, name", TIME_TERMS, "count"},
        [BY_THREAD] = {"By thread and name", "process, thread, tid, name", TIME_TERMS, "sum(duration_ns)"},
        [BY_STACK] = {"By process and stack", "process, stack, name", TIME_TERMS, "count"},
        [FAILURES] = {"Failures", "error, name, process, stack", "count", "count", "error IS NOT NULL"},
        [EACH] = {"Each call", NULL, "time_ns, duration_ns, process, tid, name, result, error"},
};

static const struct graph_decl graphs[] = {
        {"name", "Calls by name", GRAPH_BARS, "name", "count", .preset = BY_NAME},
        {"process", "Calls by process", GRAPH_BARS, "process", "count", .preset = BY_PROCESS},
        {"time", "Threads in calls, by name", GRAPH_AREAS, "name", "sum(duration_ns)", .preset = BY_NAME},
        {"thread_lanes", "Thread lanes", GRAPH_SPANS, "process, thread, tid, thread_key", .preset = BY_THREAD,
         .states = {{"in a call", "duration_ns"}}, .label = "name", .order = LANES_BY_WORK},
        {"latency", "Durations", GRAPH_SCATTER, "name", "duration_ns", .preset = EACH},
        {"failures", "Failures", GRAPH_BARS, "error", "count", "error IS NOT NULL", .preset = FAILURES},
};

DEFINE_EVENT_ROWS(build_rows, EVENT_syscall,
                  {[TIME] = "time_ns",
                   [DURATION] = "duration_ns",
                   [THREAD] = "thread",
                   [NAME] = "name",
                   [IS_32_BIT] = "is_32_bit",
                   [UNFINISHED] = "unfinished",
                   [STACK] = "stack",
                   OUTCOME_STORES});

const struct table_decl syscalls_table = {
        .name = "syscalls",
        .title = "System calls",
        .about = "a system call",
        .notes =
                "A call that crosses either end of the trace is cut to it. `duration_ns` is NULL for a call that never "
                "returns, and where only the return was seen, as when seccomp refuses a call; `time_ns` is then the "
                "return. `result` is NULL unless the call returned one. A fork is one row, the parent's, and an exec "
                "belongs to the program that called it.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", NULL, "duration_ns"},
        .view = {.listed = "time_ns, duration_ns, process, tid, name, result, error",
                 .sort = "time_ns",
                 .group = "name",
                 .measures = "sum(duration_ns), count, count(error)"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};
