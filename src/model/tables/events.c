#include "model/event_rows.h"

enum {
	TIME,
	DURATION,
	UNFINISHED,
	IN_INTERRUPT,
	CPU,
	THREAD,
	PROVIDER,
	NAME,
	SUBJECT,
	FIELDS,
	STACK
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it happened or began"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "How long it lasted; NULL for an instant",
         .starts_at = "time_ns"},
        {"provider", TYPE_TEXT, PROVIDER, lookup_id, "A tracepoint's group, `drivers` or `input`"},
        {"name", TYPE_TEXT, NAME, lookup_id, "What happened"},
        {"subject", TYPE_TEXT, SUBJECT, lookup_id, "The module, function, device or window that it is about"},
        {"cpu", TYPE_NUMBER, CPU, lookup_cpu, "CPU"},
        THREAD_COLUMNS(THREAD),
        {"in_interrupt", TYPE_FLAG, IN_INTERRUPT, NULL, "Whether it happened in an interrupt, and so in no thread"},
        {"unfinished", TYPE_FLAG, UNFINISHED, NULL, "Whether the trace ended first"},
        {"fields", TYPE_TEXT, FIELDS, NULL, "A JSON object"},
        STACK_COLUMNS("stack", STACK, "Call stack"),
};

#define LASTS "duration_ns IS NOT NULL"

static const struct preset_decl presets[] = {
        {"By provider and name", "provider, name", "count, time_ns, process, tid, cpu, fields", "count"},
        {"By process", "process, provider, name", "count, time_ns, tid, fields", "count"},
        {"By name and stack", "provider, name, stack", "count", "count"},
        {"In time order", NULL, "time_ns, provider, name, process, tid, cpu, duration_ns, fields"},
        {"Durations", "provider, name, subject", "sum(duration_ns), count, max(duration_ns), fields",
         "sum(duration_ns)", LASTS},
};

static const struct graph_decl graphs[] = {
        {"timeline", "By provider and name", GRAPH_SPANS, "provider, name", .preset = 0, .states = {{"event"}},
         .label = "subject"},
        {"name", "Count by name", GRAPH_BARS, "provider, name", "count", .preset = 0},
        {"process", "Count by process", GRAPH_BARS, "process", "count", .preset = 1},
        {"durations", "Durations by subject", GRAPH_SPANS, "provider, subject", .where = LASTS, .preset = 4,
         .states = {{"event"}}, .label = "name", .order = LANES_BY_START},
};

DEFINE_EVENT_ROWS(build_rows, EVENT_event,
                  {[TIME] = "time_ns",
                   [DURATION] = "duration_ns",
                   [UNFINISHED] = "unfinished",
                   [IN_INTERRUPT] = "in_interrupt",
                   [CPU] = "cpu",
                   [THREAD] = "thread",
                   [PROVIDER] = "provider",
                   [NAME] = "name",
                   [SUBJECT] = "subject",
                   [FIELDS] = "fields",
                   [STACK] = "stack"});

const struct table_decl events_table = {
        .name = "events",
        .title = "Generic events",
        .about = "an event or span of a tracepoint, driver or input device",
        .notes = "SQLite's JSON functions read `fields`, as in `fields ->> 'bytes_req'`.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "duration_ns"},
        .view = {.listed = "time_ns, provider, name, process, tid, duration_ns, fields",
                 .sort = "time_ns",
                 .group = "provider, name",
                 .measures = "count, sum(duration_ns)"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};
