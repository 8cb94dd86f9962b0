#include "query/rows.h"

#include "base/bulk.h"
#include "base/parallel.h"

enum {
	ZONE_JOB_ROWS = 128 * BLOCK_ROWS
};

#define GATHER(type) \
	do { \
		const type *cells = store->cells; \
		if (rows->ids) \
			for (size_t i = 0; i < count; i++) \
				cells_out[i] = cells[rows->ids[first + i]]; \
		else \
			for (size_t i = 0; i < count; i++) \
				cells_out[i] = cells[first + i]; \
	} while (0)

void rows_read_cells(const struct rows *rows, const struct store *store, uint32_t first, uint32_t count,
                     int64_t *cells_out)
{
	if (store->form == STORE_MISSING)
		for (size_t i = 0; i < count; i++)
			cells_out[i] = MISSING;
	else if (store->form == STORE_CODES_8)
		GATHER(uint8_t);
	else if (store->form == STORE_CODES_16)
		GATHER(uint16_t);
	else if (store->form == STORE_WIDE)
		GATHER(int64_t);
	else
		GATHER(uint32_t);
	for (size_t i = 0; store->form == STORE_SMALL && i < count; i++)
		if (cells_out[i] >= STORE_FIRST_LARGE)
			cells_out[i] = store->large.items[cells_out[i] - STORE_FIRST_LARGE];
}

static void read_unclipped(const struct rows *rows, const struct column *column, uint32_t first, uint32_t count,
                           int64_t *values_out)
{
	rows_read_cells(rows, column->store, first, count, values_out);
	for (size_t i = 0; column->values && i < count; i++)
		values_out[i] = column->values[values_out[i]];
}

static inline int64_t clip(struct range range, bool from_start, int64_t anchor_ns, int64_t duration_ns)
{
	if (duration_ns == MISSING || anchor_ns == MISSING)
		return MISSING;
	int64_t start_ns = from_start ? anchor_ns : anchor_ns - duration_ns;
	int64_t from_ns = MAX(start_ns, range.from_ns), to_ns = MIN(start_ns + duration_ns, range.to_ns);
	return to_ns > from_ns ? to_ns - from_ns : 0;
}

static inline int64_t clip_part(struct range range, int64_t start_ns, int64_t whole_ns, int64_t part_ns)
{
	if (part_ns == MISSING || whole_ns == MISSING || start_ns == MISSING)
		return MISSING;
	return part_within(part_ns, whole_ns, range.to_ns - start_ns) -
	       part_within(part_ns, whole_ns, range.from_ns - start_ns);
}

void rows_read(const struct rows *rows, unsigned index, uint32_t first, uint32_t count, int64_t *values_out)
{
	const struct column *column = &rows->table->columns[index];
	if (column->decl->in_range) {
		for (uint32_t i = 0; i < count; i++)
			values_out[i] = column_get_in(column, rows_range(rows), rows_id(rows, first + i));
		return;
	}
	read_unclipped(rows, column, first, count, values_out);
	if (!rows_clip(rows, column))
		return;
	int64_t anchors[BLOCK_ROWS], wholes[BLOCK_ROWS];
	read_unclipped(rows, column->anchor, first, count, anchors);
	if (column->whole) {
		read_unclipped(rows, column->whole, first, count, wholes);
		for (size_t i = 0; i < count; i++)
			values_out[i] = clip_part(rows->range, anchors[i], wholes[i], values_out[i]);
		return;
	}
	for (size_t i = 0; i < count; i++)
		values_out[i] = clip(rows->range, column->decl->starts_at, anchors[i], values_out[i]);
}

int64_t rows_get(const struct rows *rows, unsigned index, uint32_t position)
{
	const struct column *column = &rows->table->columns[index];
	uint32_t row = rows_id(rows, position);
	if (column->decl->in_range)
		return column_get_in(column, rows_range(rows), row);
	int64_t value = column_get(column, row);
	if (!rows_clip(rows, column))
		return value;
	if (column->whole)
		return clip_part(rows->range, column_get(column->anchor, row), column_get(column->whole, row), value);
	return clip(rows->range, column->decl->starts_at, column_get(column->anchor, row), value);
}

static uint64_t named_bit(const struct table_decl *decl, const char *name)
{
	return name ? column_bit(column_decl_index(decl, name)) : 0;
}

uint64_t span_columns(const struct table_decl *decl)
{
	return named_bit(decl, decl->span.start) | named_bit(decl, decl->span.end) | named_bit(decl, decl->span.length);
}

static uint64_t add_range_columns(const struct table_decl *decl, uint64_t columns)
{
	for (size_t i = 0; i < decl->column_count; i++)
		if (columns & column_bit(i))
			columns |= named_bit(decl, decl->columns[i].starts_at) |
			           named_bit(decl, decl->columns[i].ends_at) |
			           named_bit(decl, decl->columns[i].part_of);
	return columns | span_columns(decl);
}

// Without a name, the values are all MISSING.
static void read_named(const struct rows *rows, const char *name, uint32_t first, uint32_t count, int64_t *values_out)
{
	if (name)
		read_unclipped(rows, &rows->table->columns[column_decl_index(rows->table->decl, name)], first, count,
		               values_out);
	for (size_t i = 0; !name && i < count; i++)
		values_out[i] = MISSING;
}

void rows_read_spans(const struct rows *rows, uint32_t first, uint32_t count, int64_t *starts_out, int64_t *ends_out)
{
	const struct table_decl *decl = rows->table->decl;
	bool lifetime = decl->span.lifetime;
	int64_t lengths[BLOCK_ROWS];
	read_named(rows, decl->span.start, first, count, starts_out);
	read_named(rows, decl->span.end ? decl->span.end : decl->span.start, first, count, ends_out);
	read_named(rows, decl->span.length, first, count, lengths);
	for (uint32_t i = 0; i < count; i++) {
		if (starts_out[i] == MISSING)
			starts_out[i] = lifetime ? 0 : ends_out[i];
		if (ends_out[i] == MISSING)
			ends_out[i] = lifetime ? INT64_MAX : starts_out[i];
		else if (lengths[i] != MISSING)
			ends_out[i] += lengths[i];
	}
}

static void keep_in_range(struct rows *rows)
{
	const struct zone *zones = rows->table->zones;
	struct range range = rows->range;
	uint32_t *kept = bulk_array(rows->count, sizeof(*kept)), kept_count = 0;
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS) {
		if (zones && !zone_touches(zones[first / BLOCK_ROWS], range))
			continue;
		uint32_t count = MIN(BLOCK_ROWS, rows->count - first);
		int64_t starts[BLOCK_ROWS], ends[BLOCK_ROWS];
		rows_read_spans(rows, first, count, starts, ends);
		for (uint32_t i = 0; i < count; i++)
			if (starts[i] < range.to_ns && (ends[i] > range.from_ns || starts[i] >= range.from_ns))
				kept[kept_count++] = first + i;
	}
	rows_keep(rows, kept, kept_count);
}

static void note_zones(void *context, size_t job, unsigned worker)
{
	(void)worker;
	const struct rows *rows = context;
	size_t end = MIN((job + 1) * ZONE_JOB_ROWS, rows->count);
	for (size_t first = job * ZONE_JOB_ROWS; first < end; first += BLOCK_ROWS) {
		uint32_t count = MIN(BLOCK_ROWS, end - first);
		int64_t starts[BLOCK_ROWS], ends[BLOCK_ROWS];
		rows_read_spans(rows, first, count, starts, ends);
		struct zone zone = ZONE_EMPTY;
		for (uint32_t i = 0; i < count; i++)
			zone_add(&zone, starts[i], MAX(starts[i], ends[i]));
		rows->table->zones[first / BLOCK_ROWS] = zone;
	}
}

// The rows are all those of their table, with the columns of its span loaded.
static void find_zones(struct rows *rows)
{
	if (rows->table->zones)
		return;
	rows->table->zones = mem_zarray(rows->count / BLOCK_ROWS + 1, sizeof(struct zone));
	parallel_for(rows->count / ZONE_JOB_ROWS + 1, note_zones, rows);
}

bool rows_index(struct model *model, const struct table_decl *decl, struct error *err)
{
	SCOPED(rows) struct rows rows = {0};
	if (!table_discover(model, decl, NULL, err) ||
	    !rows_open(model, decl, (struct range){0}, all_columns(decl), &rows, err))
		return false;
	if (decl->span.start)
		find_zones(&rows);
	return true;
}

bool rows_open(struct model *model, const struct table_decl *decl, struct range range, uint64_t columns,
               struct rows *rows_out, struct error *err)
{
	*rows_out = (struct rows){model};
	range = model_range(model, range);
	bool whole = !decl->span.start || (!range.from_ns && range.to_ns == INT64_MAX);
	if (!table_load(model, decl, whole ? columns : add_range_columns(decl, columns), &rows_out->table, err))
		return false;
	rows_out->count = rows_out->table->row_count;
	if (!whole) {
		// A model that is made for one range holds little else. In any other, more ranges are likely to follow.
		if (!model->frozen && range_is_whole(model->options.range))
			find_zones(rows_out);
		rows_out->range = range;
		keep_in_range(rows_out);
	}
	return true;
}

void rows_keep(struct rows *rows, uint32_t *positions, uint32_t count)
{
	for (uint32_t i = 0; rows->ids && i < count; i++)
		positions[i] = rows->ids[positions[i]];
	free(rows->ids);
	rows->ids = positions;
	rows->count = count;
}

struct rows rows_copy(const struct rows *rows)
{
	struct rows copy = *rows;
	if (rows->ids)
		copy.ids =
		        memcpy(bulk_array(rows->count, sizeof(*copy.ids)), rows->ids, rows->count * sizeof(*copy.ids));
	return copy;
}

void rows_cleanup(struct rows *rows)
{
	free(rows->ids);
	*rows = (struct rows){0};
}
