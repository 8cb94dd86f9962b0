#include "model/event_kinds.h"
#include "model/event_rows.h"
#include "model/fields.h"
#include "model/frames.h"
#include "model/nesting.h"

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
	STACK,
	KIND,
	DEPTH,
	SELF,
	TOTAL,
	CALL_PATH,
	FIRST_CHILD,
	NEXT_SIBLING
};

static struct nesting nesting_of(struct store *stores)
{
	return (struct nesting){.starts = &stores[TIME],
	                        .lengths = &stores[DURATION],
	                        .threads = &stores[THREAD],
	                        .depths = &stores[DEPTH],
	                        .selves = &stores[SELF],
	                        .first_children = &stores[FIRST_CHILD],
	                        .next_siblings = &stores[NEXT_SIBLING]};
}

static int64_t self_in(const struct column *column, struct range range, uint32_t row)
{
	struct nesting nesting = nesting_of((struct store *)column->table->stores);
	return nesting_self_in(&nesting, range, row);
}

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it happened or began"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "How long it lasted; NULL for an instant",
         .starts_at = "time_ns"},
        {"self_ns", TYPE_DURATION, SELF, NULL, "A span's or call's duration, less that of those inside it",
         .starts_at = "time_ns", .part_of = "duration_ns", .in_range = self_in},
        {"total_ns", TYPE_DURATION, TOTAL, NULL, "A span's or call's duration, or 0 inside one of the same name",
         .starts_at = "time_ns"},
        {"provider", TYPE_TEXT, PROVIDER, lookup_id,
         "A program's provider, a tracepoint's group, `drivers` or `input`"},
        {"name", TYPE_TEXT, NAME, lookup_id, "What happened"},
        {"subject", TYPE_TEXT, SUBJECT, lookup_id, "The module, function, device or window that it is about"},
        {"kind", TYPE_TEXT, KIND, lookup_id, "span, call (probed), frame or activity (across threads); else NULL"},
        {"depth", TYPE_NUMBER, DEPTH, NULL, "How many spans and calls of its thread enclose it; NULL for a frame"},
        {"cpu", TYPE_NUMBER, CPU, lookup_cpu, "CPU"},
        THREAD_COLUMNS(THREAD),
        {"in_interrupt", TYPE_FLAG, IN_INTERRUPT, NULL, "Whether it happened in an interrupt, and so in no thread"},
        {"unfinished", TYPE_FLAG, UNFINISHED, NULL, "Whether the trace ended first"},
        {"fields", TYPE_TEXT, FIELDS, NULL, "A JSON object"},
        STACK_COLUMNS("stack", STACK, "Call stack"),
        {"call_path", TYPE_STACK, CALL_PATH, lookup_stack, "Those that enclose it and then itself, as `provider!name`"},
};

#define LASTS "duration_ns IS NOT NULL"

enum {
	BY_NAME,
	BY_PROCESS,
	BY_STACK,
	LIST,
	DURATIONS,
	SPAN_TREE,
	SPANS_BY_NAME,
	FRAME_TIMES
};

static const struct preset_decl presets[] = {
        [BY_NAME] = {"By provider and name", "provider, name", "count, time_ns, process, tid, cpu, fields", "count"},
        [BY_PROCESS] = {"By process", "process, provider, name", "count, time_ns, tid, fields", "count"},
        [BY_STACK] = {"By name and stack", "provider, name, stack", "count", "count"},
        [LIST] = {"In time order", NULL, "time_ns, provider, name, process, tid, cpu, duration_ns, fields"},
        [DURATIONS] = {"Durations", "provider, name, subject", "sum(duration_ns), count, max(duration_ns), fields",
                       "sum(duration_ns)", LASTS},
        [SPAN_TREE] = {"Spans as a tree", "process, thread, call_path", "count, max(duration_ns), fields",
                       "sum(self_ns)", IS_SPAN},
        [SPANS_BY_NAME] = {"Spans by name", "name",
                           "count, sum(total_ns), median(duration_ns), p99(duration_ns), max(duration_ns), fields",
                           "sum(self_ns)", IS_SPAN},
        [FRAME_TIMES] = {"Frames", "process, name", "count, time_ns, median(duration_ns), p99(duration_ns)",
                         "max(duration_ns)", IS_FRAME},
};

static const struct graph_decl graphs[] = {
        {"timeline", "By provider and name", GRAPH_SPANS, "provider, name", .preset = BY_NAME, .states = {{"event"}},
         .label = "subject"},
        {"spans", "Spans by thread", GRAPH_SPANS, "process, thread, tid, thread_key, depth", .where = IS_SPAN,
         .preset = SPAN_TREE, .if_any = true, .states = {{"event"}}, .label = "name"},
        {"frames", "Frame times", GRAPH_LENGTHS, "process, name", "duration_ns", IS_FRAME, FRAME_TIMES, .if_any = true},
        {"name", "Count by name", GRAPH_BARS, "provider, name", "count", .preset = BY_NAME},
        {"process", "Count by process", GRAPH_BARS, "process", "count", .preset = BY_PROCESS},
        {"sampled", "Samples of perf's events", GRAPH_BARS, "name", "count", "provider = 'perf'", BY_STACK,
         .if_any = true},
        {"durations", "Durations by subject", GRAPH_SPANS, "provider, subject", .where = LASTS, .preset = DURATIONS,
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
                   [STACK] = "stack",
                   [KIND] = "kind"});

struct nester {
	struct model *model;
	struct store *stores;
	uint32_t span, call; // the ids of those kinds
	struct idmap frames; // by module and name
};

static enum nesting_role role_of(void *context, uint32_t row)
{
	const struct nester *nester = context;
	int64_t kind = store_get(&nester->stores[KIND], row);
	if (store_get(&nester->stores[DURATION], row) == MISSING)
		return NESTING_INSTANT;
	return kind == nester->span || kind == nester->call ? NESTING_SPAN : NESTING_NONE;
}

enum {
	FARTHEST_RECURSION = 1024
};

static bool is_recursive(const struct stacks *stacks, uint32_t index)
{
	const struct stack *all = stacks->all.items;
	for (uint32_t at = all[index].parent, left = FARTHEST_RECURSION; at && left--; at = all[at].parent)
		if (all[at].frame == all[index].frame)
			return true;
	return false;
}

// A call goes by its module, as it does in any other stack.
static void set_call_path(void *context, uint32_t row, uint32_t parent_link)
{
	struct nester *nester = context;
	struct store *stores = nester->stores;
	uint32_t module = store_get(&stores[KIND], row) == nester->call ? store_get(&stores[SUBJECT], row) : 0;
	module = module ? module : store_get(&stores[PROVIDER], row);
	uint32_t name = store_get(&stores[NAME], row), *frame = idmap_slot(&nester->frames, idmap_pair(module, name));
	if (!*frame)
		*frame = frames_add_named(nester->model, module, name);
	uint32_t outer = parent_link ? store_get(&stores[CALL_PATH], parent_link - 1) : 0;
	uint32_t path = stacks_extend(nester->model->stacks, outer, *frame);
	store_set(&stores[CALL_PATH], row, path);
	int64_t duration_ns = store_get(&stores[DURATION], row);
	if (stores[TOTAL].form && duration_ns != MISSING)
		store_set(&stores[TOTAL], row, is_recursive(nester->model->stacks, path) ? 0 : duration_ns);
}

static bool nest_rows(struct model *model, struct table_build *build, struct error *err)
{
	build_values(build, DEPTH, STORE_SMALL, build->row_count);
	build_values(build, SELF, STORE_WIDE, build->row_count);
	build_values(build, TOTAL, STORE_SMALL, build->row_count);
	for (size_t row = 0; build_wants(build, TOTAL) && row < build->row_count; row++)
		store_set(&build->stores[TOTAL], row, MISSING);
	build_values(build, FIRST_CHILD, STORE_SMALL, build->row_count);
	build_values(build, NEXT_SIBLING, STORE_SMALL, build->row_count);
	if (!build_stacks(model, build, CALL_PATH, build->row_count, err))
		return false;
	struct nester nester = {model, build->stores, model_intern(model, "span"), model_intern(model, "call")};
	struct nesting nesting = nesting_of(build->stores);
	nesting.row_count = build->row_count;
	nesting.role_of = role_of;
	nesting.place = build_wants(build, CALL_PATH) ? set_call_path : NULL;
	nesting.context = &nester;
	nesting_find(&nesting);
	idmap_cleanup(&nester.frames);
	build_stacks_finish(model, build, CALL_PATH);
	return true;
}

static bool build_events(struct model *model, struct table_build *build, struct error *err)
{
	build->wanted |= build_wants(build, TOTAL) << CALL_PATH;
	bool nests = build->wanted & (1U << DEPTH | 1U << SELF | 1U << CALL_PATH);
	if (nests)
		build->wanted |= 1U << TIME | 1U << DURATION | 1U << THREAD | 1U << KIND;
	if (build_wants(build, SELF))
		build->wanted |= 1U << FIRST_CHILD | 1U << NEXT_SIBLING;
	if (build_wants(build, CALL_PATH))
		build->wanted |= 1U << PROVIDER | 1U << SUBJECT | 1U << NAME;
	return build_rows(model, build, err) && (!nests || nest_rows(model, build, err));
}

const struct table_decl events_table = {
        .name = "events",
        .title = "Generic events",
        .about = "an event or span of a program, tracepoint, driver or input device",
        .notes = "Each field is also a column of its own, with `field_` before a name that is taken. SQLite's JSON "
                 "functions read `fields` too, as in `fields ->> 'bytes_req'`.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "duration_ns"},
        .view = {.listed = "time_ns, provider, name, process, tid, duration_ns, fields",
                 .sort = "time_ns",
                 .group = "provider, name",
                 .measures = "count, sum(duration_ns)"},
        TABLE_VIEWS(presets, graphs),
        .build = build_events,
        .discover = fields_discover,
};
