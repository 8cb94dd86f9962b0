// SQLite evaluates the condition. If that reads only lookups, such as `process` or `stack`, it is shown just one row
// for each combination of their values, and the verdict holds for all the rows like it.
#include "query/select.h"

#include "base/bulk.h"
#include "query/database.h"
#include "query/group.h"

// Sets the verdict for each of the subject's rows that passes.
static bool judge(struct database *database, sqlite3_stmt *statement, bool *verdicts, struct error *err)
{
	for (bool more; database_step(database, statement, &more, err);) {
		if (!more)
			return true;
		uint64_t position = sqlite3_column_int64(statement, 0);
		if (position < database_subject(database)->rows.count)
			verdicts[position] = true;
	}
	return false;
}

static bool filter_each(struct database *database, sqlite3_stmt *statement, struct rows *rows, struct error *err)
{
	SCOPED(mem) bool *verdicts = bulk_array(rows->count, sizeof(*verdicts));
	database_subject(database)->rows = *rows;
	bool judged = judge(database, statement, verdicts, err);
	database_subject(database)->rows = (struct rows){0};
	uint32_t *kept = bulk_array(rows->count, sizeof(*kept)), kept_count = 0;
	for (uint32_t position = 0; position < rows->count; position++)
		if (verdicts[position])
			kept[kept_count++] = position;
	rows_keep(rows, kept, kept_count);
	return judged;
}

// Gives the subject the first row of each slot, and returns, by slot, that row's position there plus 1.
static uint32_t *choose_examples(const struct grouping *grouping, struct rows *subject)
{
	const struct rows *rows = grouping->rows;
	uint32_t *examples = mem_zarray(grouping->slot_count, sizeof(*examples));
	*subject = (struct rows){rows->model, rows->table, rows->range,
	                         mem_zarray(grouping->slot_count, sizeof(uint32_t))};
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS) {
		uint32_t count = MIN(BLOCK_ROWS, rows->count - first), scratch[BLOCK_ROWS];
		const uint32_t *slots = grouping_slots(grouping, first, count, scratch);
		for (uint32_t i = 0; i < count; i++) {
			if (!examples[slots[i]]) {
				subject->ids[subject->count++] = rows_id(rows, first + i);
				examples[slots[i]] = subject->count;
			}
		}
	}
	return examples;
}

static bool filter_alike(struct database *database, sqlite3_stmt *statement, struct rows *rows, struct error *err)
{
	struct source *subject = database_subject(database);
	SCOPED(grouping) struct grouping grouping;
	grouping_init(&grouping, rows, subject->used);
	SCOPED(mem) uint32_t *examples = choose_examples(&grouping, &subject->rows);
	SCOPED(mem) bool *verdicts = mem_zarray(subject->rows.count, sizeof(*verdicts));
	if (!judge(database, statement, verdicts, err))
		return false;

	uint32_t *kept = bulk_array(rows->count, sizeof(*kept)), kept_count = 0;
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS) {
		uint32_t count = MIN(BLOCK_ROWS, rows->count - first), scratch[BLOCK_ROWS];
		const uint32_t *slots = grouping_slots(&grouping, first, count, scratch);
		for (uint32_t i = 0; i < count; i++) {
			kept[kept_count] = first + i;
			kept_count += verdicts[examples[slots[i]] - 1];
		}
	}
	rows_keep(rows, kept, kept_count);
	return true;
}

static bool only_lookups(const struct table_decl *decl, uint64_t columns)
{
	for (; columns; columns &= columns - 1)
		if (!decl->columns[__builtin_ctzll(columns)].lookup)
			return false;
	return true;
}

bool select_rows(struct model *model, const struct table_decl *decl, const struct selection *selection,
                 uint64_t columns, struct rows *rows_out, struct error *err)
{
	if (selection->chosen) {
		*rows_out = rows_copy(selection->chosen);
		return true;
	}
	const char *where = selection->where;
	if (!where || !where[strspn(where, " \t\n")])
		return rows_open(model, decl, selection->range, columns, rows_out, err);

	SCOPED(database) struct database *database = NULL;
	SCOPED(statement) sqlite3_stmt *statement = NULL;
	SCOPED(mem) char *query = mem_printf("SELECT rowid FROM subject AS %s WHERE (%s\n)", decl->name, where);
	if (!database_open_for(model, selection->range, decl, query, &database, &statement, err))
		return fail_while(err, "in the condition '%.200s'", where);
	decl = database_subject(database)->decl;
	uint64_t used = database_subject(database)->used;
	if (!rows_open(model, decl, selection->range, columns | used, rows_out, err))
		return false;
	bool alike = only_lookups(decl, used) && !database->random && !strcasestr(where, "rowid");
	return (alike ? filter_alike : filter_each)(database, statement, rows_out, err) ||
	       fail_while(err, "in the condition '%.200s'", where);
}
