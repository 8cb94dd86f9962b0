#include "model/lookups.h"

enum {
	PROCESS
};

static DEFINE_LOOKUP(parent_pid, known_number(model_process(model, cell)->parent_pid));
static DEFINE_LOOKUP(creator_key, known_id(model_process(model, cell)->creator));
static DEFINE_LOOKUP(origin,
                     known_id(model_intern(model, field_label(KIND_ORIGIN, model_process(model, cell)->origin))));
static DEFINE_LOOKUP(command_line, known_id(model_process(model, cell)->command_line));
static DEFINE_LOOKUP(start_ns, model_process(model, cell)->start_ns);
static DEFINE_LOOKUP(end_ns, model_process(model, cell)->end_ns);
static DEFINE_LOOKUP(exit_code, known_number(model_process(model, cell)->exit_code));
static DEFINE_LOOKUP(exit_signal, known_number(model_process(model, cell)->signal));
static DEFINE_LOOKUP(session_id, known_number(model_process(model, cell)->session_id));
static DEFINE_LOOKUP(cgroup, known_id(model_process(model, cell)->cgroup));

static const struct column_decl columns[] = {
        PROCESS_COLUMNS(PROCESS),
        {"parent_pid", TYPE_NUMBER, PROCESS, parent_pid, "Its parent's process id"},
        {"creator_key", TYPE_NUMBER, PROCESS, creator_key, "The run that forked it, or that it replaced by exec"},
        {"origin", TYPE_TEXT, PROCESS, origin, "How it began: existing, fork or exec"},
        {"start_ns", TYPE_TIME, PROCESS, start_ns, "Start; NULL if that was before the trace"},
        {"end_ns", TYPE_TIME, PROCESS, end_ns, "Exit or exec; NULL if it outlived the trace"},
        {"exit_code", TYPE_NUMBER, PROCESS, exit_code, "Exit status"},
        {"signal", TYPE_NUMBER, PROCESS, exit_signal, "Signal that killed it"},
        {"cgroup", TYPE_TEXT, PROCESS, cgroup, "Control group path"},
        {"command_line", TYPE_TEXT, PROCESS, command_line, "Arguments, quoted as for a shell"},
        {"session_id", TYPE_NUMBER, PROCESS, session_id, "Its session, in a trace of Windows"},
};

static const struct preset_decl presets[] = {
        {"Processes", NULL, "process, pid, parent_pid, start_ns, end_ns, exit_code, signal, command_line"},
        {"By program", "process", "count, pid, start_ns, end_ns, command_line", "count"},
};

static const struct graph_decl graphs[] = {
        {"lifetimes", "Lifetimes", GRAPH_SPANS, "process, pid, process_key", .states = {{"alive"}}, .label = "process",
         .order = LANES_BY_START},
};

static bool build_processes(struct model *model, struct table_build *build, struct error *err)
{
	(void)err;
	build_codes(build, PROCESS, model->processes.count, model->processes.count);
	for (uint32_t id = 0; id < model->processes.count; id++)
		if (model->processes.items[id].defined)
			store_set(&build->stores[PROCESS], build->row_count++, id);
	return true;
}

const struct table_decl processes_table = {
        .name = "processes",
        .title = "Processes",
        .about = "a program run by a process",
        .notes = "A process that forks and then calls exec has two rows with one `pid`. A process or thread that "
                 "renames itself goes by its last name in every table.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"start_ns", "end_ns", .lifetime = true},
        .view = {.listed = "process, pid, parent_pid, start_ns, end_ns, exit_code, signal, command_line",
                 .group = "process",
                 .measures = "count"},
        TABLE_VIEWS(presets, graphs),
        .build = build_processes,
};
