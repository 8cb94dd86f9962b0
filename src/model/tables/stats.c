#include <inttypes.h>
#include <stdio.h>

#include "model/lookups.h"
#include "model/losses.h"

enum {
	NAME,
	VALUE
};

enum {
	MOST_MEASURES = 16
};

static const struct column_decl columns[] = {
        {"name", TYPE_TEXT, NAME, NULL, "What the fact is about"},
        {"value", TYPE_ANY, VALUE, NULL, "An integer or text"},
};

static const struct preset_decl presets[] = {{"Facts", NULL, "name, value"}};

struct facts {
	struct model *model;
	struct table_build *build;
	struct idmap row_by_name; // the row plus 1
	size_t measure_count;     // the first rows, which no fact in the file can replace
};

static void set_fact(struct facts *facts, uint32_t name, uint32_t value)
{
	uint32_t *row = idmap_slot(&facts->row_by_name, name);
	if (!*row)
		*row = ++facts->build->row_count;
	if (*row <= facts->measure_count)
		return;
	store_set(&facts->build->stores[NAME], *row - 1, name);
	store_set(&facts->build->stores[VALUE], *row - 1, known_id(value));
}

static void add_measure(struct facts *facts, const char *name, int64_t value)
{
	char text[24];
	snprintf(text, sizeof(text), "%" PRId64, value);
	set_fact(facts, model_intern(facts->model, name), value < 0 ? 0 : model_intern(facts->model, text));
	facts->measure_count++;
}

static void add_fact(void *context, const void *row)
{
	struct facts *facts = context;
	const struct fact_event *event = row;
	if (model_string(facts->model, event->name))
		set_fact(facts, model_string(facts->model, event->name), model_string(facts->model, event->value));
}

static bool add_measures(struct facts *facts, struct error *err)
{
	const struct trace *trace = facts->model->trace;
	SCOPED(vec) struct losses losses = {0};
	struct checkpoint_event last;
	if (!losses_read(facts->model, &losses, err) || !losses_last_checkpoint(facts->model, &last, err))
		return false;
	int64_t lost_events = 0;
	VEC_FOR(loss, &losses)
		if (loss->count != MISSING)
			lost_events += MIN(loss->count, INT64_MAX - lost_events);

	add_measure(facts, "duration_ns", facts->model->end_ns);
	add_measure(facts, "events", (int64_t)trace->event_count);
	add_measure(facts, "lost_events", lost_events);
	add_measure(facts, "lost_stacks", last.time_ns == MISSING ? MISSING : (int64_t)last.lost_stacks);
	// Other tools' files do not say.
	add_measure(facts, "recorder_cpu_ns", last.cpu_ns ? (int64_t)last.cpu_ns : MISSING);
	add_measure(facts, "size", (int64_t)trace->size_bytes);
	add_measure(facts, "finished", trace->finished);
	add_measure(facts, "damaged_parts", (int64_t)trace->damage.count);
	return true;
}

static bool build_stats(struct model *model, struct table_build *build, struct error *err)
{
	for (unsigned store = NAME; store <= VALUE; store++)
		store_init(&build->stores[store], STORE_WIDE, MOST_MEASURES + model->trace->row_counts[EVENT_fact]);
	struct facts facts = {model, build};
	bool read = add_measures(&facts, err) && model_each(model, EVENT_fact, add_fact, &facts, err);
	idmap_cleanup(&facts.row_by_name);
	return read;
}

const struct table_decl stats_table = {
        .name = "stats",
        .title = "Facts",
        .about = "a fact about the trace",
        .notes = "Every trace has `duration_ns`, `events`, `lost_events` (those that could be counted), `lost_stacks` "
                 "(events kept without their stack), `recorder_cpu_ns`, `size` (of the file, in bytes), `finished` "
                 "(0 if the recorder was killed or the file was cut) and `damaged_parts`. The recorder adds others, "
                 "such as `host`, `kernel` and `command`. A range does not change them.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .view = {.listed = "name, value", .measures = "count"},
        .presets = presets,
        .preset_count = COUNT_OF(presets),
        .build = build_stats,
};
