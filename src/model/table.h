// Tables. Each is declared once, in model/tables/NAME.c, and the terminal, SQL and docs/tables.md read that.
//
// A table keeps a few stores, which are arrays with a cell for each row. A column is a store, or a lookup through one:
// `process`, `pid`, `thread` and `tid` all read the store of threads. A store is built when a query first needs it.
#pragma once

#include "model/model.h"
#include "model/store.h"
#include "model/views.h"

enum column_type {
	TYPE_NUMBER,   // an id or code, which makes no sense to add up
	TYPE_COUNT,    // a quantity without a unit
	TYPE_TIME,     // nanoseconds from the start of the trace
	TYPE_DURATION, // nanoseconds
	TYPE_BYTES,
	TYPE_FLAG,    // 0 or 1
	TYPE_ADDRESS, // shown as hex text
	TYPE_TEXT,    // an id for model_text
	TYPE_STACK,   // a path of model/stacks.h
	TYPE_ANY,     // in a table, text that counts as an integer if it is one; in a result, any value
	TYPE_PERCENT, // only in results
};

// "duration", "text"; and "ns", "bytes" or NULL.
const char *column_type_name(enum column_type type);
const char *column_type_unit(enum column_type type);

// Whether it makes sense to add values up.
static inline bool column_type_is_quantity(enum column_type type)
{
	return type == TYPE_COUNT || type == TYPE_DURATION || type == TYPE_BYTES;
}

// Whether the values are plain integers, which compare as they are stored.
static inline bool column_type_is_integer(enum column_type type)
{
	return type <= TYPE_FLAG;
}

struct column_decl {
	const char *name;
	enum column_type type;
	unsigned store;
	// The value for a cell of a coded store. Without it, the cell is the value.
	int64_t (*lookup)(struct model *model, uint32_t cell);
	const char *about;
	// For a duration that a range clips, the column that holds the time at which it starts, or else ends.
	const char *starts_at, *ends_at;
	// With `starts_at`: a duration that starts there too, and through which this one is taken to be evenly spread.
	const char *part_of;
	bool leads_up; // a duration that no range clips, but that graphs draw as ending at the row's time
};

enum {
	TABLE_MOST_COLUMNS = 63,
	TABLE_MOST_STORES = 24
};

struct table_build {
	uint32_t wanted; // a bit for each store
	size_t row_count;
	struct store stores[TABLE_MOST_STORES];
};

// Each makes room in a store, if it is wanted.
void build_values(struct table_build *build, unsigned store, enum store_form form, size_t most_rows);
void build_codes(struct table_build *build, unsigned store, uint32_t code_count, size_t most_rows);

static inline bool build_wants(const struct table_build *build, unsigned store)
{
	return build->wanted >> store & 1;
}

struct table_decl {
	const char *name;
	const char *title; // in the viewer
	const char *about; // what a row is
	const char *notes; // more for the reference page, or NULL
	const struct column_decl *columns;
	size_t column_count;

	// The columns that say when a row is: from `start` up to `end` plus `length`. Without `end` that is `start`.
	// A table without `start` is the same in every range.
	struct {
		const char *start, *end, *length;
		bool lifetime; // a NULL time lies beyond that end of the trace; otherwise the other time stands in
	} span;

	// The default view, in the words of query/pivot.h.
	struct {
		const char *listed;   // the columns that matter most, for a list that has to fit a screen
		const char *sort;     // the order of a list; NULL for the table's own
		const char *group;    // a good first grouping, or NULL
		const char *measures; // what groups show unless told
		const char *weight;   // of flame graphs; NULL counts rows
	} view;

	const struct preset_decl *presets; // at least one
	const struct graph_decl *graphs;
	size_t preset_count, graph_count;

	// Counts the rows, which are the same each time, and fills at least the wanted stores.
	bool (*build)(struct model *model, struct table_build *build, struct error *err);
};

extern const struct table_decl *const table_decls[];
extern const size_t table_decl_count;

// These take names in any case, and fail with a usage error that suggests a near match.
bool table_decl_find(const char *name, const struct table_decl **decl_out, struct error *err);
bool column_decl_find(const struct table_decl *decl, const char *name, unsigned *index_out, struct error *err);

// The index of a column that a declaration names, or -1 for NULL.
int column_decl_index(const struct table_decl *decl, const char *name);

struct column {
	const struct column_decl *decl;
	const struct store *store;   // NULL until it is loaded
	int64_t *values;             // by cell, if the column is a lookup
	const struct column *anchor; // the one that `starts_at` or `ends_at` names
	const struct column *whole;  // the one that `part_of` names
};

struct table {
	const struct table_decl *decl;
	uint32_t row_count;
	bool counted;
	struct store stores[TABLE_MOST_STORES];
	struct column columns[TABLE_MOST_COLUMNS];
	struct zone *zones; // from rows_index, or NULL
};

// The model's table, with its rows counted and the columns whose bits are in `columns` loaded. Asking for all that a
// query needs in one call reads the file once.
bool table_load(struct model *model, const struct table_decl *decl, uint64_t columns, struct table **table_out,
                struct error *err);
void table_free(struct table *table);

static inline int64_t column_get(const struct column *column, uint32_t row)
{
	int64_t cell = store_get(column->store, row);
	return column->values ? column->values[cell] : cell;
}
