#include "model/event_rows.h"

enum {
	TIME,
	DURATION,
	CPU,
	THREAD,
	HARD,
	KIND,
	OP,
	IN_KERNEL,
	ADDRESS,
	PATH,
	OFFSET,
	STACK
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it began, or else when it ended"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "How long it held the thread up", .starts_at = "time_ns"},
        {"cpu", TYPE_NUMBER, CPU, lookup_cpu, "CPU that it ended on"},
        THREAD_COLUMNS(THREAD),
        {"hard", TYPE_FLAG, HARD, NULL, "Whether it is a major fault: the page had to be read or waited for"},
        {"kind", TYPE_TEXT, KIND, lookup_id,
         "file; anonymous (swap, if it is hard); or protection, for a page that was there, as in copy-on-write"},
        {"op", TYPE_TEXT, OP, lookup_id, "read, write or execute, if the trap was seen"},
        {"in_kernel", TYPE_FLAG, IN_KERNEL, NULL, "Whether the kernel touched the page, as in a system call"},
        {"address", TYPE_ADDRESS, ADDRESS, NULL, "The address that was touched"},
        {"path", TYPE_TEXT, PATH, lookup_id, "File that is mapped there"},
        {"offset", TYPE_NUMBER, OFFSET, NULL, "Where the address lies in that file, in bytes"},
        STACK_COLUMNS("stack", STACK, "What touched it"),
};

#define TIME_TERMS "count, sum(duration_ns), avg(duration_ns), max(duration_ns)", "count"

enum {
	BY_PROCESS,
	BY_FILE,
	BY_KIND,
	BY_STACK
};

static const struct preset_decl presets[] = {
        [BY_PROCESS] = {"By process and file", "hard, process, path", TIME_TERMS},
        [BY_FILE] = {"Hard faults by file", "path, process", TIME_TERMS, "hard"},
        [BY_KIND] = {"By kind", "kind, op, process", TIME_TERMS},
        [BY_STACK] = {"By process and stack", "process, stack", TIME_TERMS},
};

static const struct graph_decl graphs[] = {
        {"count", "By process", GRAPH_BARS, "process", "count", .preset = BY_PROCESS},
        {"hard", "Hard faults by file", GRAPH_BARS, "path", "count", "hard", .preset = BY_FILE},
        {"kind", "By kind", GRAPH_BARS, "kind", "count", .preset = BY_KIND},
        {"time", "Threads held up", GRAPH_AREAS, "process", "sum(duration_ns)", .preset = BY_PROCESS},
        {"duration", "Durations", GRAPH_SCATTER, "process", "duration_ns", .preset = BY_PROCESS},
};

DEFINE_EVENT_ROWS(build_rows, EVENT_fault,
                  {[TIME] = "time_ns",
                   [DURATION] = "duration_ns",
                   [CPU] = "cpu",
                   [THREAD] = "thread",
                   [HARD] = "hard",
                   [KIND] = "kind",
                   [OP] = "op",
                   [IN_KERNEL] = "in_kernel",
                   [ADDRESS] = "address",
                   [PATH] = "path",
                   [OFFSET] = "offset",
                   [STACK] = "stack"});

const struct table_decl faults_table = {
        .name = "faults",
        .title = "Page faults",
        .about = "a page fault",
        .notes =
                "Where `op` is known, a fault begins at the trap. Otherwise, as in user mode with `hard-faults` alone, "
                "it begins when the thread first read ahead or slept for it, and has no duration if it did neither.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "duration_ns"},
        .view = {.listed = "time_ns, duration_ns, process, tid, hard, kind, address, offset, path",
                 .sort = "time_ns",
                 .group = "process, path",
                 .measures = "count, sum(duration_ns)"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};
