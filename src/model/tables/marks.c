#include "model/lookups.h"

enum {
	TIME,
	TEXT
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it was made"},
        {"text", TYPE_TEXT, TEXT, NULL, "What it says"},
};

static const struct preset_decl presets[] = {{"Marks", NULL, "time_ns, text"}, {"By text", "text", "count", "count"}};

static const struct graph_decl graphs[] = {{"marks", "Marks", GRAPH_SPANS, .states = {{"mark"}}, .label = "text"}};

struct marker {
	const struct model *model;
	struct table_build *build;
};

static void add_mark(void *context, const void *row)
{
	const struct marker *marker = context;
	const struct mark_event *event = row;
	struct table_build *build = marker->build;
	store_set(&build->stores[TIME], build->row_count, model_time(marker->model, event->time_ns));
	store_set(&build->stores[TEXT], build->row_count++, known_id(model_string(marker->model, event->text)));
}

static bool build_marks(struct model *model, struct table_build *build, struct error *err)
{
	for (unsigned store = TIME; store <= TEXT; store++)
		build_values(build, store, STORE_WIDE, model->trace->row_counts[EVENT_mark]);
	return model_each(model, EVENT_mark, add_mark, &(struct marker){model, build}, err);
}

const struct table_decl marks_table = {
        .name = "marks",
        .title = "Marks",
        .about = "a note that was put in the recording",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns"},
        .view = {.listed = "time_ns, text", .sort = "time_ns", .group = "text", .measures = "count"},
        TABLE_VIEWS(presets, graphs),
        .build = build_marks,
};
