#include "query/scan.h"

#include <math.h>

#include "base/search.h"
#include "model/stacks.h"
#include "query/arrangement.h"
#include "query/order.h"
#include "query/result.h"

enum {
	MOST_TESTS = 16,
	MOST_ORDERED = 16,
	ROWS_AHEAD = 16,
	SCANS_BEFORE_SORTING = 8
};

struct virtual_table {
	sqlite3_vtab base;
	struct source *source;
};

// The positions in the order of some columns. A search gives one value for each but the last, which may have a range.
struct index {
	unsigned columns[MOST_TESTS], column_count;
	unsigned scan_count;
	uint32_t *positions; // NULL until it has been wanted often enough
};

// Keeps the rows whose value lies from `least` to `most`. As with `order`, NULL counts as the greatest value.
struct bound {
	unsigned column;
	int64_t least, most;
};

struct scan {
	sqlite3_vtab_cursor base;
	struct source *source;
	struct bound bounds[MOST_TESTS];
	unsigned bound_count;
	const uint32_t *positions; // NULL to take them in order
	uint32_t at, end;
	struct buffer text;
	struct value spelled; // what `text` was made from
};

static int connect_table(sqlite3 *handle, void *context, int count, const char *const *arguments,
                         sqlite3_vtab **table_out, char **error_out)
{
	(void)count, (void)arguments, (void)error_out;
	struct source *source = context;
	SCOPED(buffer) struct buffer schema = {0};
	for (size_t i = 0; i < source->decl->column_count; i++) {
		enum column_type type = source->decl->columns[i].type;
		const char *affinity = column_type_is_integer(type) ? "INTEGER"
		                       : type == TYPE_REAL          ? "REAL"
		                       : type == TYPE_ANY           ? "BLOB"
		                                                    : "TEXT";
		buffer_printf(&schema, "%s\"%s\" %s %s", i ? ", " : "CREATE TABLE x(", source->decl->columns[i].name,
		              affinity, column_type_name(type));
	}
	buffer_add_char(&schema, ')');
	int status = sqlite3_declare_vtab(handle, buffer_text(&schema));
	if (!status)
		*table_out = mem_copy(&(struct virtual_table){.source = source}, sizeof(struct virtual_table));
	return status;
}

static int disconnect_table(sqlite3_vtab *table)
{
	free(table);
	return SQLITE_OK;
}

// '=', '<', '>', or 0 for a condition that is left to SQLite. Strict and loose comparisons are alike here.
static char test_of(const struct source *source, sqlite3_index_info *info, int at)
{
	const struct sqlite3_index_constraint *constraint = &info->aConstraint[at];
	if (!constraint->usable || constraint->iColumn < 0)
		return 0;
	enum column_type type = source->decl->columns[constraint->iColumn].type;
	bool integer = column_type_is_integer(type);
	switch (constraint->op) {
	case SQLITE_INDEX_CONSTRAINT_EQ:
		return integer || (type != TYPE_ANY && type != TYPE_REAL &&
		                   !sqlite3_stricmp(sqlite3_vtab_collation(info, at), "BINARY"))
		               ? '='
		               : 0;
	case SQLITE_INDEX_CONSTRAINT_LT:
	case SQLITE_INDEX_CONSTRAINT_LE:
		return integer ? '<' : 0;
	case SQLITE_INDEX_CONSTRAINT_GT:
	case SQLITE_INDEX_CONSTRAINT_GE:
		return integer ? '>' : 0;
	default:
		return 0;
	}
}

// Arranging takes all the rows, so it is not for a search that may be repeated with other values. For ORDER BY it pays
// only with few distinct values, since SQLite may need just the first rows.
static bool should_arrange(const struct source *source, sqlite3_index_info *info)
{
	int distinct = sqlite3_vtab_distinct(info);
	bool only_groups = distinct == 1 || distinct == 2;
	sqlite3_value *constant;
	for (int i = 0; i < info->nConstraint; i++)
		if (info->aConstraintUsage[i].argvIndex && sqlite3_vtab_rhs_value(info, i, &constant))
			return false;
	for (int i = 0; i < info->nOrderBy; i++) {
		if (info->aOrderBy[i].iColumn < 0)
			return false;
		const struct column_decl *column = &source->decl->columns[info->aOrderBy[i].iColumn];
		if (!only_groups && (!column->lookup || column->type == TYPE_STACK || column->type == TYPE_ADDRESS))
			return false;
	}
	return info->nOrderBy && info->nOrderBy <= MOST_ORDERED;
}

// The plan is text with two bytes for each argument: its column as a letter, and its test. Then come two for each
// column of the order, with `+` or `-`.
static int plan_search(sqlite3_vtab *base, sqlite3_index_info *info)
{
	struct source *source = ((struct virtual_table *)base)->source;
	source->used |= info->colUsed & (column_bit(source->decl->column_count) - 1);
	const struct model *model = source->model;
	bool small = !source->decl->span.start || source->decl->span.lifetime;
	double rows = 100.0 + (double)(small ? model->threads.count : model->trace->event_count);

	char plan[2 * (MOST_TESTS + MOST_ORDERED) + 1] = "", *end = plan;
	uint64_t above = 0, below = 0;
	for (int i = 0; i < info->nConstraint && end < plan + 2 * MOST_TESTS; i++) {
		char test = test_of(source, info, i);
		if (!test)
			continue;
		int column = info->aConstraint[i].iColumn;
		*end++ = (char)('0' + column);
		*end++ = test;
		info->aConstraintUsage[i].argvIndex = (int)(end - plan) / 2;
		above |= test == '>' ? column_bit(column) : 0;
		below |= test == '<' ? column_bit(column) : 0;
		rows /= test != '=' ? 2 : source->decl->columns[column].type == TYPE_TIME ? 10000 : 50;
	}
	info->orderByConsumed = should_arrange(source, info);
	for (int i = 0; info->orderByConsumed && i < info->nOrderBy; i++) {
		*end++ = (char)('0' + info->aOrderBy[i].iColumn);
		*end++ = info->aOrderBy[i].desc ? '-' : '+';
	}
	rows = 1 + rows / (above & below ? 1000 : 1);
	info->idxStr = mem_checked(sqlite3_mprintf("%s", plan));
	info->needToFreeIdxStr = 1;
	info->estimatedRows = (sqlite3_int64)rows;
	info->estimatedCost = rows + 5;
	return SQLITE_OK;
}

static int open_scan(sqlite3_vtab *base, sqlite3_vtab_cursor **cursor_out)
{
	struct scan *scan = mem_zalloc(sizeof(*scan));
	scan->source = ((struct virtual_table *)base)->source;
	*cursor_out = &scan->base;
	return SQLITE_OK;
}

static int close_scan(sqlite3_vtab_cursor *cursor)
{
	buffer_cleanup(&((struct scan *)cursor)->text);
	free(cursor);
	return SQLITE_OK;
}

static void narrow(struct scan *scan, unsigned column, int64_t least, int64_t most)
{
	struct bound *bound = scan->bounds;
	while (bound < scan->bounds + scan->bound_count && bound->column != column)
		bound++;
	if (bound == scan->bounds + scan->bound_count)
		scan->bounds[scan->bound_count++] = (struct bound){column, -INT64_MAX, INT64_MAX};
	bound->least = MAX(bound->least, least);
	bound->most = MIN(bound->most, most);
}

// How a column of text holds this text; if it never does, a value that no row is likely to have.
static int64_t find_text(const struct model *model, enum column_type type, struct string text)
{
	if (type == TYPE_ADDRESS)
		return (int64_t)strtoull(text.text, NULL, 16);
	return type == TYPE_STACK ? path_find(model, text) : strings_find(&model->strings, text.text, text.length);
}

// A value that would need converting sets no bound.
static void add_test(struct scan *scan, unsigned column, char test, sqlite3_value *value)
{
	enum column_type type = scan->source->decl->columns[column].type;
	int kind = sqlite3_value_type(value);
	int64_t least, most;
	if (kind == SQLITE_NULL) {
		scan->end = 0;
		return;
	}
	if (kind == SQLITE_TEXT && !column_type_is_integer(type)) {
		const char *text = (const char *)sqlite3_value_text(value);
		if (!text)
			return; // out of memory, which SQLite will report
		least = most = find_text(scan->source->model, type, (struct string){text, sqlite3_value_bytes(value)});
	} else if (kind == SQLITE_INTEGER && column_type_is_integer(type)) {
		least = most = sqlite3_value_int64(value);
	} else if (kind == SQLITE_FLOAT && column_type_is_integer(type) && fabs(sqlite3_value_double(value)) < 0x1p62) {
		least = (int64_t)ceil(sqlite3_value_double(value));
		most = (int64_t)floor(sqlite3_value_double(value));
	} else {
		return;
	}
	narrow(scan, column, test == '<' ? -INT64_MAX : least, test == '>' ? INT64_MAX : most);
}

// Single values go first, then closed ranges, then open ones.
static int compare_bounds(const void *left, const void *right)
{
	const struct bound *a = left, *b = right;
	int a_width = (a->least < a->most) + (a->least == -INT64_MAX || a->most == INT64_MAX);
	int b_width = (b->least < b->most) + (b->least == -INT64_MAX || b->most == INT64_MAX);
	return a_width != b_width ? a_width - b_width : COMPARE(a->column, b->column);
}

static struct index *find_index(const struct scan *scan)
{
	struct index wanted = {0};
	for (unsigned i = 0; i < scan->bound_count && (!i || scan->bounds[i - 1].least == scan->bounds[i - 1].most);
	     i++)
		wanted.columns[wanted.column_count++] = scan->bounds[i].column;
	VEC_FOR(index, &scan->source->indexes)
		if ((*index)->column_count == wanted.column_count &&
		    !memcmp((*index)->columns, wanted.columns, sizeof(wanted.columns)))
			return *index;
	struct index *index = mem_copy(&wanted, sizeof(wanted));
	vec_push(&scan->source->indexes, index);
	return index;
}

static void sort_index(const struct rows *rows, struct index *index)
{
	struct sort_key keys[MOST_TESTS];
	for (unsigned i = 0; i < index->column_count; i++)
		keys[i] = (struct sort_key){TYPE_NUMBER, false, index->columns[i]};
	index->positions = order_identity(rows->count);
	order_sort(&(struct order){rows->model, keys, index->column_count, order_get_row, rows}, index->positions,
	           rows->count, 0);
}

// Whether a row comes before the bounds, within them or after them, going by the first `count`.
static int place_row(const struct scan *scan, unsigned count, uint32_t position)
{
	for (const struct bound *bound = scan->bounds; bound < scan->bounds + count; bound++) {
		int64_t value = rows_get(&scan->source->rows, bound->column, position);
		if (value == MISSING || value > bound->most)
			return 1;
		if (value < bound->least)
			return -1;
	}
	return 0;
}

static uint32_t count_before(const struct scan *scan, const struct index *index, int place)
{
	return COUNT_BEFORE(scan->source->rows.count, i,
	                    place_row(scan, index->column_count, index->positions[i]) < place);
}

static void use_index(struct scan *scan)
{
	qsort(scan->bounds, scan->bound_count, sizeof(*scan->bounds), compare_bounds);
	struct index *index = find_index(scan);
	if (!index->positions && ++index->scan_count <= SCANS_BEFORE_SORTING)
		return;
	if (!index->positions)
		sort_index(&scan->source->rows, index);
	scan->positions = index->positions;
	scan->at = count_before(scan, index, 0);
	scan->end = count_before(scan, index, 1);
}

static const uint32_t *find_arrangement(struct source *source, const char *order)
{
	VEC_FOR(known, &source->arrangements)
		if (!strcmp(known->order, order))
			return known->positions;
	struct arranged_column columns[MOST_ORDERED];
	size_t count = strlen(order) / 2;
	for (size_t i = 0; i < count; i++)
		columns[i] = (struct arranged_column){order[2 * i] - '0', order[2 * i + 1] == '-'};
	uint32_t *positions = arrange_rows(&source->rows, columns, count);
	vec_push(&source->arrangements, (struct arrangement){mem_strdup(order), positions});
	return positions;
}

static uint32_t scan_position(const struct scan *scan)
{
	return scan->positions ? scan->positions[scan->at] : scan->at;
}

// Rows that come out of their order would each wait for memory.
static inline __attribute__((always_inline)) void fetch_ahead(const struct scan *scan)
{
	if (!scan->positions || scan->end - scan->at <= ROWS_AHEAD)
		return;
	const struct rows *rows = &scan->source->rows;
	size_t row = rows_id(rows, scan->positions[scan->at + ROWS_AHEAD]);
	for (uint64_t left = scan->source->used; left; left &= left - 1) {
		const struct store *store = rows->table->columns[__builtin_ctzll(left)].store;
		if (store)
			__builtin_prefetch((const char *)store->cells + row * store_cell_bytes(store));
	}
}

static int skip_to_match(struct scan *scan)
{
	for (; scan->at < scan->end; scan->at++) {
		fetch_ahead(scan);
		if (!place_row(scan, scan->bound_count, scan_position(scan)))
			break;
	}
	return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *cursor, int plan_number, const char *plan, int count, sqlite3_value **values)
{
	(void)plan_number;
	struct scan *scan = (struct scan *)cursor;
	struct source *source = scan->source;
	if (!source->rows.table &&
	    !rows_open(source->model, source->decl, source->range, source->used, &source->rows, source->failure))
		return SQLITE_ERROR;
	scan->positions = NULL;
	scan->bound_count = scan->at = 0;
	scan->end = source->rows.count;
	for (int i = 0; i < count; i++)
		add_test(scan, plan[2 * i] - '0', plan[2 * i + 1], values[i]);
	if (plan[2 * count] && scan->end)
		scan->positions = find_arrangement(source, &plan[2 * count]);
	else if (scan->bound_count && scan->end)
		use_index(scan);
	return skip_to_match(scan);
}

static int advance_scan(sqlite3_vtab_cursor *cursor)
{
	((struct scan *)cursor)->at++;
	return skip_to_match((struct scan *)cursor);
}

static int scan_ended(sqlite3_vtab_cursor *cursor)
{
	return ((struct scan *)cursor)->at >= ((struct scan *)cursor)->end;
}

static int scan_column(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
	struct scan *scan = (struct scan *)cursor;
	const struct rows *rows = &scan->source->rows;
	struct value value =
	        value_of(rows->model, rows_type(rows, column), rows_get(rows, column, scan_position(scan)));
	if (value.kind == VALUE_INTEGER) {
		sqlite3_result_int64(context, value.integer);
	} else if (value.kind == VALUE_REAL) {
		sqlite3_result_double(context, value.real);
	} else if (value.kind == VALUE_TEXT) {
		// Told the length, SQLite would copy the text to terminate it.
		sqlite3_result_text(context, value.text, -1, SQLITE_STATIC);
	} else if (value.kind != VALUE_NULL) {
		if (value.kind != scan->spelled.kind || value.integer != scan->spelled.integer)
			value_spell(rows->model, scan->spelled = value, &scan->text);
		sqlite3_result_text64(context, scan->text.items, scan->text.count, SQLITE_TRANSIENT, SQLITE_UTF8);
	}
	return SQLITE_OK;
}

static int scan_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid_out)
{
	*rowid_out = scan_position((struct scan *)cursor);
	return SQLITE_OK;
}

const sqlite3_module scan_module = {
        .xCreate = connect_table,
        .xConnect = connect_table,
        .xBestIndex = plan_search,
        .xDisconnect = disconnect_table,
        .xDestroy = disconnect_table,
        .xOpen = open_scan,
        .xClose = close_scan,
        .xFilter = start_scan,
        .xNext = advance_scan,
        .xEof = scan_ended,
        .xColumn = scan_column,
        .xRowid = scan_rowid,
};

void source_cleanup(struct source *source)
{
	VEC_FOR(index, &source->indexes) {
		free((*index)->positions);
		free(*index);
	}
	vec_free(&source->indexes);
	VEC_FOR(arrangement, &source->arrangements) {
		free(arrangement->order);
		free(arrangement->positions);
	}
	vec_free(&source->arrangements);
	rows_cleanup(&source->rows);
}
