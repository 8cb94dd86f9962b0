// Tables. Each is declared once, in model/tables/NAME.c, and the terminal, SQL and docs/tables.md read that.
//
// A table keeps a few stores, which are arrays with a cell for each row. A column is a store, or a lookup through one:
// `process`, `pid`, `thread` and `tid` all read the store of threads. A store is built when a query first needs it.
//
// One model's table can have more columns than were declared, such as its events' fields. They follow the declared
// ones, so an index into the declaration holds for it too.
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
	TYPE_REAL,    // a double, as real_to_raw gives it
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

// An integer that sorts as the number does, and back.
static inline int64_t real_to_raw(double number)
{
	int64_t bits;
	memcpy(&bits, &number, sizeof(bits));
	return bits < 0 ? -(bits & INT64_MAX) : bits;
}

static inline double real_from_raw(int64_t raw)
{
	double number;
	memcpy(&number, &(int64_t){raw < 0 ? -raw | INT64_MIN : raw}, sizeof(number));
	return number;
}

struct column;
struct table;

enum {
	MOST_LABELS = 4,
	MOST_INPUTS = 4
};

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

	// For a value that depends on the range, whose ends are spelled out. The columns in `inputs` are loaded, and
	// any thread may call. In a column of text it gives an index in `labels`.
	int64_t (*in_range)(const struct column *column, struct range range, uint32_t row);
	const char *inputs[MOST_INPUTS], *labels[MOST_LABELS];
	// Makes the column's `memo`, in one allocation, for an `in_range` that has to look at more than one row.
	void *(*make_memo)(const struct model *model);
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
	// For a table in which one store can equal another: the one to read for it in this model. May be NULL.
	unsigned (*store_for)(const struct model *model, unsigned store);
	// For a table whose columns depend on the trace: see table_discover. May be NULL.
	bool (*discover)(struct model *model, struct table *table, const char *words, struct error *err);
};

extern const struct table_decl *const table_decls[];
extern const size_t table_decl_count;

// These take names in any case, and fail with a usage error that suggests a near match.
bool table_decl_find(const char *name, const struct table_decl **decl_out, struct error *err);
bool column_decl_find(const struct table_decl *decl, const char *name, unsigned *index_out, struct error *err);

// The same, where it is no error that there is none.
bool column_decl_has(const struct table_decl *decl, const char *name, unsigned *index_out);

// The index of a column that a declaration names, or -1 for NULL.
int column_decl_index(const struct table_decl *decl, const char *name);

struct column {
	const struct column_decl *decl;
	const struct store *store;   // NULL until it is loaded
	int64_t *values;             // by cell, if the column is a lookup
	const struct column *anchor; // the one that `starts_at` or `ends_at` names
	const struct column *whole;  // the one that `part_of` names
	const struct column *inputs[MOST_INPUTS];
	const struct table *table;
	struct store own; // of one that is added
	void *memo;
	uint32_t labels[MOST_LABELS];
};

struct table {
	const struct table_decl *decl; // with the added columns
	struct extension *extension;   // holds that, once there are any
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

// The declaration with the columns that this model has added. The second also finds it, as table_decl_find does.
const struct table_decl *table_decl_in(const struct model *model, const struct table_decl *decl);
bool table_find(const struct model *model, const char *name, const struct table_decl **decl_out, struct error *err);

// The rest of these change the model, which must not be frozen. Of `column` they take the name, type and description,
// whose texts they copy. They fail if the name is taken or the table is full.

// Adds a column with a value for each row. Takes the store over, also on failure.
bool table_add_values(struct model *model, const struct table_decl *decl, const struct column_decl *column,
                      struct store *values, struct error *err);

// Adds a column that is a lookup through the store of the column `through`, which is one too. `value_of_cell` is
// called at once for each cell: for a stack column, that is an index in the stacks' `all`.
bool table_add_lookup(struct model *model, const struct table_decl *decl, const struct column_decl *column,
                      const char *through, int64_t (*value_of_cell)(void *context, uint32_t cell), void *context,
                      struct error *err);

// Adds the columns that only the trace can tell: those that `words`, any text, has the names of, or for NULL as many as
// fit. Does nothing to a frozen model.
bool table_discover(struct model *model, const struct table_decl *decl, const char *words, struct error *err);

// Gives a table other rows. Takes over the stores, which are all there. Nothing may still refer to the old rows.
void table_replace(struct model *model, const struct table_decl *decl, struct table_build *build);

// For a column that has `in_range`.
static inline int64_t column_get_in(const struct column *column, struct range range, uint32_t row)
{
	int64_t value = column->decl->in_range(column, range, row);
	return column->decl->labels[0] && value != MISSING ? column->labels[value] : value;
}

static inline int64_t column_get(const struct column *column, uint32_t row)
{
	if (column->decl->in_range)
		return column_get_in(column, (struct range){0, INT64_MAX}, row);
	int64_t cell = store_get(column->store, row);
	return column->values ? column->values[cell] : cell;
}
