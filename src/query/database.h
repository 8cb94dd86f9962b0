// An SQLite connection in which the model's tables appear, and which can do nothing but read them.
#pragma once

#include <sqlite3.h>

#include "query/scan.h"

struct database {
	sqlite3 *handle;
	struct source *sources; // one for each of `table_decls`, and then the subject
	struct error failure;   // of loading a table, if it has text
	bool random;            // the statement may give a different answer for equal rows
};

void database_close(struct database *database);
DEFINE_CLEANUP(database, database_close)

static inline struct source *database_subject(const struct database *database)
{
	return &database->sources[table_decl_count];
}

// Opens one for the statement in `text`, with any columns that it needs discovered (query/discover.h). If `subject` is
// not NULL, that table appears a second time, as `subject`, with the rows that the caller gives it.
bool database_open_for(struct model *model, struct range range, const struct table_decl *subject, const char *text,
                       struct database **database_out, sqlite3_stmt **statement_out, struct error *err);

// Sets `*more` to whether the statement has another row.
bool database_step(struct database *database, sqlite3_stmt *statement, bool *more, struct error *err);

static inline void statement_cleanup(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

// The type of the table's column that a result's column repeats, or TYPE_ANY.
enum column_type statement_column_type(sqlite3_stmt *statement, int column);
