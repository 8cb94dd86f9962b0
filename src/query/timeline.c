#include "query/timeline.h"

struct buckets buckets_over(struct range range, uint32_t most)
{
	unsigned shift = 0;
	while ((range.to_ns - range.from_ns - 1) >> shift >= most)
		shift++;
	int64_t first = range.from_ns >> shift;
	return (struct buckets){first, ((range.to_ns - 1) >> shift) - first + 1, shift};
}

bool groups_init(struct groups *groups, const struct rows *rows, const char *group, struct error *err)
{
	const struct table_decl *decl = rows->table->decl;
	*groups = (struct groups){0};
	if (!decl->span.start)
		return fail_usage(err, "the rows of %s have no time, so they make no graph", decl->name);
	if (!terms_parse(decl, group, &groups->keys, err))
		return false;
	VEC_FOR(key, &groups->keys)
		if (!key->bare)
			return fail_usage(err, "cannot group by %s: only columns make groups", key->name);
	groups->rows = rows_copy(rows);
	grouping_init(&groups->grouping, &groups->rows, terms_columns(&groups->keys));
	return true;
}

void groups_cleanup(struct groups *groups)
{
	grouping_cleanup(&groups->grouping);
	vec_free(&groups->keys);
	rows_cleanup(&groups->rows);
}

size_t groups_size_bytes(const struct groups *groups)
{
	size_t arrays = (groups->rows.ids != NULL) + (groups->grouping.slots != NULL);
	return (arrays * groups->rows.count + groups->grouping.slot_count) * sizeof(uint32_t);
}

int table_time_column(const struct table_decl *decl)
{
	return column_decl_index(decl, decl->span.end && !decl->span.lifetime ? decl->span.end : decl->span.start);
}

void durations_read(const struct rows *rows, unsigned column, uint32_t first, uint32_t count, int64_t *starts_out,
                    int64_t *lengths_out)
{
	const struct column *duration = &rows->table->columns[column];
	unsigned anchor =
	        duration->anchor ? duration->anchor - rows->table->columns : table_time_column(rows->table->decl);
	rows_read(rows, column, first, count, lengths_out);
	rows_read(rows, anchor, first, count, starts_out);
	bool from_start = duration->decl->starts_at;
	for (uint32_t i = 0; i < count; i++) {
		bool known = lengths_out[i] >= 0 && starts_out[i] != MISSING;
		starts_out[i] = known ? starts_out[i] - (from_start ? 0 : lengths_out[i]) : MISSING;
	}
}

bool timeline_init(struct timeline *timeline, const struct rows *rows, const char *group, struct aggregate measure,
                   struct error *err)
{
	*timeline = (struct timeline){.measure = measure};
	if (!groups_init(&timeline->groups, rows, group, err))
		return false;
	const struct column *column = &rows->table->columns[measure.column];
	timeline->spread = measure.kind == AGGREGATE_SUM && (column->anchor || column->decl->leads_up);
	timeline->whole = timeline->spread ? column->whole : NULL;
	timeline->strip_count = (rows->count + STRIP_ROWS - 1) / STRIP_ROWS;
	timeline->zones = mem_zarray(timeline->strip_count, sizeof(*timeline->zones));
	return true;
}

void timeline_cleanup(struct timeline *timeline)
{
	groups_cleanup(&timeline->groups);
	free(timeline->zones);
}

static void read_instants(const struct timeline *timeline, struct strip *strip)
{
	const struct rows *rows = &timeline->groups.rows;
	enum aggregate_kind kind = timeline->measure.kind;
	rows_read(rows, table_time_column(rows->table->decl), strip->first, strip->count, strip->starts);
	if (kind != AGGREGATE_ROWS) {
		rows_read(rows, timeline->measure.column, strip->first, strip->count, strip->values);
		for (uint32_t i = 0; i < strip->count; i++)
			strip->starts[i] = strip->values[i] == MISSING ? MISSING : strip->starts[i];
	}
	for (uint32_t i = 0; kind <= AGGREGATE_COUNT && i < strip->count; i++)
		strip->values[i] = 1;
}

void timeline_read(const struct timeline *timeline, uint32_t index, struct strip *strip_out)
{
	const struct rows *rows = &timeline->groups.rows;
	uint32_t first = strip_out->first = index * STRIP_ROWS;
	uint32_t count = strip_out->count = MIN(STRIP_ROWS, rows->count - first);
	const uint32_t *slots = grouping_slots(&timeline->groups.grouping, first, count, strip_out->slots);
	if (slots != strip_out->slots)
		memcpy(strip_out->slots, slots, count * sizeof(*slots));
	if (!timeline->spread) {
		read_instants(timeline, strip_out);
		return;
	}
	unsigned lengths = timeline->whole ? timeline->whole - rows->table->columns : timeline->measure.column;
	durations_read(rows, lengths, first, count, strip_out->starts, strip_out->values);
	if (timeline->whole)
		rows_read(rows, timeline->measure.column, first, count, strip_out->parts);
	const int64_t *amounts = timeline->whole ? strip_out->parts : strip_out->values;
	for (uint32_t i = 0; i < count; i++)
		strip_out->starts[i] = amounts[i] > 0 && strip_out->values[i] ? strip_out->starts[i] : MISSING;
}

void timeline_note(struct timeline *timeline, const struct strip *strip)
{
	struct zone zone = ZONE_EMPTY;
	for (uint32_t i = 0; i < strip->count; i++)
		if (strip->starts[i] != MISSING)
			zone_add(&zone, strip->starts[i], strip_last_ns(timeline, strip, i));
	timeline->zones[strip->first / STRIP_ROWS] = zone;
}

bool timeline_next(const struct timeline *timeline, struct range range, uint32_t *index, struct strip *strip_out)
{
	uint32_t at = *index;
	while (at < timeline->strip_count && !zone_touches(timeline->zones[at], range))
		at++;
	*index = at + 1;
	if (at < timeline->strip_count)
		timeline_read(timeline, at, strip_out);
	return at < timeline->strip_count;
}
