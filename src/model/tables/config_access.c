#include "model/file_operations.h"

#define CONFIG_TERMS "count, count(error), sum(duration_ns)", "count"

enum {
	BY_PROCESS,
	BY_FILE,
	CHANGES,
	MISSING_FILES,
	BY_STACK
};

static const struct preset_decl presets[] = {
        [BY_PROCESS] = {"By process, file and operation", "process, path, op", CONFIG_TERMS},
        [BY_FILE] = {"By folder and file", "folder, path, process, op", CONFIG_TERMS},
        [CHANGES] = {"Changes", NULL, "time_ns, process, pid, op, size, path, target", .where = "changes = 1"},
        [MISSING_FILES] = {"Looked for and not found", "process, path", "count", "count", "error = 'ENOENT'"},
        [BY_STACK] = {"By process and stack", "process, stack, path", CONFIG_TERMS},
};

static const struct graph_decl graphs[] = {
        {"process", "Count by process", GRAPH_BARS, "process", "count", .preset = BY_PROCESS},
        {"file", "Count by file", GRAPH_BARS, "path", "count", .preset = BY_FILE},
        {"changes", "Changes", GRAPH_SPANS, "path", .where = "changes = 1", .preset = CHANGES,
         .states = {{"changed", "duration_ns"}}, .label = "process"},
};

static bool build_rows(struct model *model, struct table_build *build, struct error *err)
{
	return file_operations_build("is_config", model, build, err);
}

const struct table_decl config_access_table = {
        .name = "config_access",
        .title = "Configuration",
        .about = "a file operation on configuration",
        .notes = "The rows of `file_io` that are about /etc, /usr/local/etc, /proc/sys, /sys, a `.config` folder, or a "
                 "settings file such as `.bashrc` at the top of a home.",
        .columns = file_columns,
        .column_count = FILE_COLUMN_COUNT,
        .span = {"time_ns", NULL, "duration_ns"},
        .view = {.listed = "time_ns, process, pid, op, size, result, path",
                 .sort = "time_ns",
                 .group = "path, process",
                 .measures = "count, count(error)"},
        TABLE_VIEWS(presets, graphs),
        .build = build_rows,
};
