// Tables. Each is declared once, in model/tables/NAME.c, and the terminal, SQL and docs/tables.md read that.
//
// A table keeps a few stores, which are arrays with a cell for each row. A column is a store, or a lookup through one:
// `process`, `pid`, `thread` and `tid` all read the store of threads. A store is built when a query first needs it.
#pragma once

#include "model/model.h"
#include "model/store.h"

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

struct column_decl {
	const char *name;
	enum column_type type;
	unsigned store;
	// The value for a cell of a coded store. Without it, the cell is the value.
	int64_t (*lookup)(struct model *model, uint32_t cell);
	const char *about;
	// For a duration that a range clips, the column that holds the time at which it starts, or else ends.
	const char *starts_at, *ends_at;
};

enum {
	TABLE_MOST_COLUMNS = 63,
	TABLE_MOST_STORES = 16
};

struct table;

struct table_decl {
	const char *name;
	const char *about; // what a row is
	const char *notes; // more for the reference page, or NULL
	const struct column_decl *columns;
	size_t column_count;

	// The columns that say when a row is: from `start` up to `end` plus `length`. Without `end` that is `start`.
	// A NULL time lies beyond that end of the trace. A table without `start` is the same in every range.
	struct {
		const char *start, *end, *length;
	} span;

	// The default view, in the words of query/pivot.h.
	struct {
		const char *listed;   // the columns that matter most, for a list that has to fit a screen
		const char *sort;     // the order of a list; NULL for the table's own
		const char *group;    // a good first grouping, or NULL
		const char *measures; // what groups show unless told
	} view;

	// Sets `row_count`, and fills at least the stores whose bits are in `wanted`, unless they are filled already.
	// It yields the same rows each time.
	bool (*build)(struct model *model, struct table *table, uint32_t wanted, struct error *err);
};

extern const struct table_decl *const table_decls[];
extern const size_t table_decl_count;

// These take names in any case, and fail with a usage error that suggests a near match.
bool table_decl_find(const char *name, const struct table_decl **decl_out, struct error *err);
bool column_decl_find(const struct table_decl *decl, const char *name, unsigned *index_out, struct error *err);

struct column {
	const struct column_decl *decl;
	const struct store *store; // NULL until it is loaded
	int64_t *values;           // by cell, if the column is a lookup
};

struct table {
	const struct table_decl *decl;
	uint32_t row_count;
	bool counted;
	struct store stores[TABLE_MOST_STORES];
	struct column columns[TABLE_MOST_COLUMNS];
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
