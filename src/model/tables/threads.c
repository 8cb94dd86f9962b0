#include "model/lookups.h"

enum {
	THREAD
};

static DEFINE_LOOKUP(start_ns, model_thread(model, cell)->start_ns);
static DEFINE_LOOKUP(end_ns, model_thread(model, cell)->end_ns);

static const struct column_decl columns[] = {
        THREAD_COLUMNS(THREAD),
        {"start_ns", TYPE_TIME, THREAD, start_ns, "Start; NULL if that was before the trace"},
        {"end_ns", TYPE_TIME, THREAD, end_ns, "Exit or exec; NULL if it outlived the trace"},
};

static const struct preset_decl presets[] = {{"By process", "process, pid", "count, thread, tid, start_ns, end_ns"}};

static const struct graph_decl graphs[] = {
        {"lifetimes", "Lifetimes", GRAPH_SPANS, "process, thread, tid, thread_key", .states = {{"alive"}},
         .label = "thread", .order = LANES_BY_START},
};

static bool build_threads(struct model *model, struct table_build *build, struct error *err)
{
	(void)err;
	build_codes(build, THREAD, model->threads.count, model->threads.count);
	for (uint32_t id = 0; id < model->threads.count; id++)
		if (model->threads.items[id].defined)
			store_set(&build->stores[THREAD], build->row_count++, id);
	return true;
}

const struct table_decl threads_table = {
        .name = "threads",
        .title = "Threads",
        .about = "a thread",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"start_ns", "end_ns", .lifetime = true},
        .view = {.listed = "process, pid, thread, tid, start_ns, end_ns", .group = "process, pid", .measures = "count"},
        TABLE_VIEWS(presets, graphs),
        .build = build_threads,
};
