#include "model/regions.h"

#include "model/fields.h"
#include "model/lookups.h"

enum {
	REGION,
	LABEL,
	THREAD,
	STOP_THREAD,
	// These are not coded.
	TIME,
	DURATION,
	UNFINISHED,
	LANE,
	FIELDS,
	STORE_COUNT
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "When it started"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "Until it stopped; NULL if it never did",
         .starts_at = "time_ns"},
        {"region", TYPE_TEXT, REGION, lookup_id, "The name of its definition"},
        {"label", TYPE_TEXT, LABEL, lookup_id, "The value that the definition names it by, or else that name"},
        THREAD_COLUMNS(THREAD),
        {"stop_process", TYPE_TEXT, STOP_THREAD, lookup_thread_process, "The program that stopped it"},
        {"stop_thread", TYPE_TEXT, STOP_THREAD, lookup_thread_name, "The thread that stopped it"},
        {"stop_tid", TYPE_NUMBER, STOP_THREAD, lookup_thread_tid, "Its id"},
        {"unfinished", TYPE_FLAG, UNFINISHED, NULL, "Whether no event stopped it"},
        {"lane", TYPE_NUMBER, LANE, NULL, "A number from 0 that tells it from the instances that it overlaps"},
        {"fields", TYPE_TEXT, FIELDS, NULL, "Those of its start event, as a JSON object"},
};

#define TIMES "count, median(duration_ns), p99(duration_ns), max(duration_ns)"

static const struct preset_decl presets[] = {
        {"By region", "region, label", TIMES ", time_ns", "sum(duration_ns)"},
        {"By thread", "region, process, thread", TIMES, "sum(duration_ns)"},
        {"In time order", NULL, "time_ns, duration_ns, region, label, process, tid, stop_tid, fields"},
};

static const struct graph_decl graphs[] = {
        {"timeline", "Regions", GRAPH_SPANS, "region, lane", .states = {{"region"}}, .label = "label"},
        {"lengths", "Lengths of regions", GRAPH_LENGTHS, "region", "duration_ns"},
        {"open", "Regions under way", GRAPH_AREAS, "region", "level(count)"},
};

static void make_room(const struct model *model, struct table_build *build, size_t rows)
{
	build->wanted = UINT32_MAX;
	for (unsigned store = 0; store < STORE_COUNT; store++)
		build_values(build, store,
		             store < TIME        ? STORE_CODES_32
		             : store <= DURATION ? STORE_WIDE
		                                 : STORE_SMALL,
		             rows);
	build->stores[THREAD].code_count = build->stores[STOP_THREAD].code_count = model->threads.count;
	build->stores[REGION].code_count = build->stores[LABEL].code_count = 1;
}

static bool build_none(struct model *model, struct table_build *build, struct error *err)
{
	(void)err;
	make_room(model, build, 0);
	return true;
}

static int compare_rows(const void *left, const void *right)
{
	const struct region_row *a = left, *b = right;
	if (a->region != b->region)
		return COMPARE(a->region, b->region);
	return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns) : COMPARE(b->duration_ns, a->duration_ns);
}

enum {
	MOST_LANES = 256 // more instances than this at once share the last
};

static uint32_t take_lane(int64_t *busy_until, const struct region_row *row)
{
	uint32_t lane = 0;
	while (lane < MOST_LANES - 1 && busy_until[lane] > row->start_ns)
		lane++;
	busy_until[lane] = row->start_ns + MAX(row->duration_ns, 0);
	return lane;
}

void regions_set_rows(struct model *model, struct region_row *rows, size_t count)
{
	if (count)
		qsort(rows, count, sizeof(*rows), compare_rows);
	struct table_build build = {.row_count = count};
	make_room(model, &build, count);
	int64_t busy_until[MOST_LANES];
	for (size_t i = 0; i < count; i++) {
		const struct region_row *row = &rows[i];
		if (!i || row->region != row[-1].region)
			memset(busy_until, 0, sizeof(busy_until));
		int64_t cells[STORE_COUNT] = {
		        [REGION] = row->region,
		        [LABEL] = row->label ? row->label : row->region,
		        [THREAD] = row->thread,
		        [STOP_THREAD] = row->stop_thread,
		        [TIME] = row->start_ns,
		        [DURATION] = row->duration_ns,
		        [UNFINISHED] = row->duration_ns == MISSING,
		        [LANE] = take_lane(busy_until, row),
		        [FIELDS] = known_id(row->fields),
		};
		for (unsigned store = 0; store < STORE_COUNT; store++)
			store_set(&build.stores[store], i, cells[store]);
		for (unsigned store = REGION; store <= LABEL; store++)
			build.stores[store].code_count = MAX(build.stores[store].code_count, cells[store] + 1);
	}
	table_replace(model, &regions_table, &build);
}

const struct table_decl regions_table = {
        .name = "regions",
        .title = "Regions",
        .about = "a stretch from a start event to a stop event, as --region or --regions defines them",
        .notes = "The thread is that of the start event. Its fields are columns here too.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "duration_ns"},
        .view = {.listed = "time_ns, duration_ns, region, label, process, tid",
                 .sort = "time_ns",
                 .group = "region",
                 .measures = "count, sum(duration_ns), max(duration_ns)"},
        TABLE_VIEWS(presets, graphs),
        .build = build_none,
        .discover = fields_discover,
};
