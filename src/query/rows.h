// Some rows of a table, as a range shows them. Queries read columns through this, a block at a time.
//
// A position counts within the chosen rows. Reading changes nothing, so any number of threads may do it.
#pragma once

#include "model/table.h"

enum {
	BLOCK_ROWS = 1024
};

// The first and last nanosecond that some rows take.
struct zone {
	int64_t first_ns, last_ns;
};

#define ZONE_EMPTY ((struct zone){INT64_MAX, INT64_MIN})

static inline void zone_add(struct zone *zone, int64_t first_ns, int64_t last_ns)
{
	*zone = (struct zone){MIN(zone->first_ns, first_ns), MAX(zone->last_ns, last_ns)};
}

static inline bool zone_touches(struct zone zone, struct range range)
{
	return zone.first_ns < range.to_ns && zone.last_ns >= range.from_ns;
}

struct rows {
	struct model *model;
	struct table *table;
	struct range range; // zeroed if nothing needs clipping
	uint32_t *ids;      // the table's rows, or NULL for the first `count`
	uint32_t count;
};

static inline uint64_t column_bit(unsigned column)
{
	return 1ULL << column;
}

static inline uint64_t all_columns(const struct table_decl *decl)
{
	return column_bit(decl->column_count) - 1;
}

// Those that say when a row is.
uint64_t span_columns(const struct table_decl *decl);

// Chooses the rows that touch the range, and loads the columns whose bits are in `columns`.
bool rows_open(struct model *model, const struct table_decl *decl, struct range range, uint64_t columns,
               struct rows *rows_out, struct error *err);

// Loads all of a table, and notes the zone of each block of it, so that rows_open need read only those near a range.
bool rows_index(struct model *model, const struct table_decl *decl, struct error *err);

// When each of at most BLOCK_ROWS rows starts and ends, as its table declares. The columns for that are loaded.
void rows_read_spans(const struct rows *rows, uint32_t first, uint32_t count, int64_t *starts_out, int64_t *ends_out);

// Keeps only the rows at these positions, in this order. Takes the array over.
void rows_keep(struct rows *rows, uint32_t *positions, uint32_t count);

struct rows rows_copy(const struct rows *rows);
void rows_cleanup(struct rows *rows);

static inline uint32_t rows_id(const struct rows *rows, uint32_t position)
{
	return rows->ids ? rows->ids[position] : position;
}

static inline enum column_type rows_type(const struct rows *rows, unsigned column)
{
	return rows->table->decl->columns[column].type;
}

static inline bool rows_clip(const struct rows *rows, const struct column *column)
{
	return column->anchor && rows->range.to_ns;
}

// The range with its ends spelled out.
static inline struct range rows_range(const struct rows *rows)
{
	return rows->range.to_ns ? rows->range : (struct range){0, INT64_MAX};
}

// How much of a part lies in the first `length_ns` of its whole.
static inline int64_t part_within(int64_t part_ns, int64_t whole_ns, int64_t length_ns)
{
	if (length_ns <= 0 || length_ns >= whole_ns)
		return length_ns <= 0 ? 0 : part_ns;
	return part_ns == whole_ns ? length_ns : (int64_t)((__int128)part_ns * length_ns / whole_ns);
}

int64_t rows_get(const struct rows *rows, unsigned column, uint32_t position);

// The values at `count` positions from `first` on, which is at most BLOCK_ROWS.
void rows_read(const struct rows *rows, unsigned column, uint32_t first, uint32_t count, int64_t *values_out);

// The same for the cells of a store.
void rows_read_cells(const struct rows *rows, const struct store *store, uint32_t first, uint32_t count,
                     int64_t *cells_out);
