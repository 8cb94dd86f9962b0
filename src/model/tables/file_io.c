#include "model/file_operations.h"

#define FILE_TERMS "sum(duration_ns), max(duration_ns), sum(size), count, count(error)"

enum {
	BY_PROCESS,
	BY_FILE,
	BY_OP,
	BY_STACK,
	BYTES,
	FAILURES,
	EACH
};

static const struct preset_decl presets[] = {
        [BY_PROCESS] = {"By process, operation and file", "process, op, path", FILE_TERMS, "sum(duration_ns)"},
        [BY_FILE] = {"By folder and file", "folder, path, op, process", FILE_TERMS, "sum(duration_ns)"},
        [BY_OP] = {"By operation", "op, process, path", FILE_TERMS, "count"},
        [BY_STACK] = {"By process and stack", "process, stack, op, path", FILE_TERMS, "sum(duration_ns)"},
        [BYTES] = {"Bytes read and written", "op, path, process", "sum(size), avg(size), sum(duration_ns), count",
                   "sum(size)", "size IS NOT NULL"},
        [FAILURES] = {"Failures", "error, process, path, op", "count, sum(duration_ns)", "count", "error IS NOT NULL"},
        [EACH] = {"Each operation", NULL, "time_ns, duration_ns, process, tid, op, offset, size, result, error, path"},
};

static const struct graph_decl graphs[] = {
        {"op", "Count by operation", GRAPH_BARS, "op", "count", .preset = BY_OP},
        {"process", "Duration by process", GRAPH_AREAS, "process", "sum(duration_ns)", .preset = BY_PROCESS},
        {"file", "Duration by file", GRAPH_AREAS, "path", "sum(duration_ns)", .preset = BY_FILE},
        {"size", "Bytes by file", GRAPH_BARS, "path", "sum(size)", "size IS NOT NULL", .preset = BYTES},
        {"thread_lanes", "Activity by thread", GRAPH_SPANS, "process, thread, tid, thread_key", .preset = BY_PROCESS,
         .states = {{"in an operation", "duration_ns"}}, .label = "op", .order = LANES_BY_WORK},
        {"latency", "Durations", GRAPH_SCATTER, "op", "duration_ns", .preset = EACH},
        {"offset", "Offsets by file", GRAPH_SCATTER, "path", "offset", "size IS NOT NULL", .preset = EACH},
        {"failures", "Failures", GRAPH_BARS, "error", "count", "error IS NOT NULL", .preset = FAILURES},
};

static bool build_rows(struct model *model, struct table_build *build, struct error *err)
{
	return file_operations_build(NULL, model, build, err);
}

const struct table_decl file_io_table = {
        .name = "file_io",
        .title = "File I/O",
        .about = "a file operation",
        .notes =
                "Operations that the page cache served are here too: `disk_io` has what reached a disk. A copy between "
                "two files, as by `sendfile`, is a read and a write. `duration_ns`, `size` and `result` are NULL for "
                "a request whose end the kernel does not report.",
        .columns = file_columns,
        .column_count = FILE_COLUMN_COUNT,
        .span = {"time_ns", NULL, "duration_ns"},
        .view = {.listed = "time_ns, duration_ns, process, tid, op, offset, size, result, path",
                 .sort = "time_ns",
                 .group = "path, op",
                 .measures = "sum(duration_ns), sum(size), count"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};
