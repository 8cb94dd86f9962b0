#include "query/sql.h"

#include "query/database.h"

// A recursive query can go on for ever.
#define LARGEST_RESULT_BYTES (4ULL << 30)

static struct value keep_blob(struct result *result, const uint8_t *bytes, size_t size)
{
	SCOPED(buffer) struct buffer hex = {0};
	for (size_t i = 0; i < 2 * size; i++)
		buffer_add_char(&hex, "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15]);
	return result_keep(result, buffer_text(&hex), hex.count);
}

static struct value keep_value(struct result *result, sqlite3_stmt *statement, int column)
{
	switch (sqlite3_column_type(statement, column)) {
	case SQLITE_INTEGER:
		return (struct value){.kind = VALUE_INTEGER, .integer = sqlite3_column_int64(statement, column)};
	case SQLITE_FLOAT:
		return value_real(sqlite3_column_double(statement, column));
	case SQLITE_TEXT: {
		const char *text = (const char *)sqlite3_column_text(statement, column);
		return text ? result_keep(result, text, sqlite3_column_bytes(statement, column)) : (struct value){0};
	}
	case SQLITE_BLOB: {
		const uint8_t *bytes = sqlite3_column_blob(statement, column);
		return keep_blob(result, bytes, bytes ? sqlite3_column_bytes(statement, column) : 0);
	}
	default:
		return value_integer(MISSING);
	}
}

// Returns the memory that the row takes.
static size_t add_row(struct result *result, sqlite3_stmt *statement)
{
	size_t size_bytes = result->columns.count * sizeof(struct value);
	for (int column = 0; column < (int)result->columns.count; column++) {
		size_t known = result->texts.all.count;
		struct value value = keep_value(result, statement, column);
		size_bytes += result->texts.all.count > known ? value.length + 4 * sizeof(struct string) : 0;
		result_add(result, value);
	}
	return size_bytes;
}

bool sql_run(struct model *model, const char *query, struct range range, struct result **result_out, struct error *err)
{
	return sql_run_limited(model, query, range, (struct sql_limits){SIZE_MAX, LARGEST_RESULT_BYTES}, result_out,
	                       err);
}

bool sql_run_limited(struct model *model, const char *query, struct range range, struct sql_limits limits,
                     struct result **result_out, struct error *err)
{
	SCOPED(database) struct database *database = NULL;
	SCOPED(statement) sqlite3_stmt *statement = NULL;
	if (!database_open_for(model, range, NULL, query, &database, &statement, err))
		return false;
	SCOPED(result) struct result *result = result_create(model);
	for (int column = 0; column < sqlite3_column_count(statement); column++)
		result_add_column(result, mem_checked((void *)sqlite3_column_name(statement, column)),
		                  statement_column_type(statement, column));

	for (size_t size_bytes = 0; size_bytes < limits.size_bytes;) {
		bool more;
		if (!database_step(database, statement, &more, err))
			return false;
		if (!more) {
			*result_out = MOVE(result);
			return true;
		}
		if (result->row_count < limits.row_count)
			size_bytes += add_row(result, statement);
		else
			result->full_row_count++;
		if (sqlite3_errcode(database->handle) == SQLITE_NOMEM)
			return fail(err, "the query needs too much memory");
	}
	return fail(err, "the result is over %zu GiB: add a LIMIT", limits.size_bytes >> 30);
}
