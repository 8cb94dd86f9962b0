#include "query/database.h"

#include <strings.h>

#include "base/cancel.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "query/discover.h"
#include "query/matched.h"
#include "query/percentile.h"

enum {
	LONGEST_VALUE_BYTES = 1 << 28,
	STEPS_BETWEEN_CHECKS = 4000 // of SQLite's machine
};

static int authorize(void *context, int action, const char *first, const char *second, const char *schema,
                     const char *trigger)
{
	(void)schema, (void)trigger;
	struct database *database = context;
	switch (action) {
	case SQLITE_SELECT:
	case SQLITE_READ:
	case SQLITE_RECURSIVE:
		return SQLITE_OK;
	case SQLITE_FUNCTION:
		database->random |= starts_with_any_case(second, "random");
		return !strcasecmp(second, "load_extension") || !strcasecmp(second, "fts3_tokenizer") ? SQLITE_DENY
		                                                                                      : SQLITE_OK;
	case SQLITE_PRAGMA:
		return strcasecmp(first, "table_info") ? SQLITE_DENY : SQLITE_OK;
	case SQLITE_UPDATE:
		// SQLite asks for this when it sets up a function such as json_each. It never lets a query do it.
		return strcmp(first, "sqlite_master") ? SQLITE_DENY : SQLITE_OK;
	default:
		return SQLITE_DENY;
	}
}

static int interrupt(void *context)
{
	(void)context;
	return cancel_requested();
}

// SQLite makes a table of a module's name when a statement first needs it, but leaves that out of its schema.
static bool add_table(struct database *database, struct source *source, const char *name, bool in_schema)
{
	SCOPED(mem) char *create = mem_printf("CREATE VIRTUAL TABLE %s USING %s", name, name);
	return !sqlite3_create_module(database->handle, name, &scan_module, source) &&
	       !(in_schema && sqlite3_exec(database->handle, create, NULL, NULL, NULL));
}

static void add_functions(sqlite3 *handle)
{
	int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
	sqlite3_create_function(handle, "matched", 2, flags, NULL, sql_matched, NULL, NULL);
	sqlite3_create_function(handle, "regexp", 2, flags, NULL, sql_regexp, NULL, NULL);
	sqlite3_create_function(handle, "median", 1, flags, NULL, NULL, sql_percentile_step, sql_percentile_final);
	sqlite3_create_function(handle, "percentile", 2, flags, NULL, NULL, sql_percentile_step, sql_percentile_final);
}

static bool database_open(struct model *model, struct range range, const struct table_decl *subject, bool with_schema,
                          struct database **database_out, struct error *err)
{
	SCOPED(database) struct database *database = mem_zalloc(sizeof(*database));
	database->sources = mem_zarray(table_decl_count + 1, sizeof(*database->sources));
	bool ready = !sqlite3_open_v2(":memory:", &database->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
	for (size_t i = 0; ready && i < table_decl_count + (subject != NULL); i++) {
		const struct table_decl *decl = table_decl_in(model, i < table_decl_count ? table_decls[i] : subject);
		database->sources[i] = (struct source){model, decl, range, &database->failure};
		ready = add_table(database, &database->sources[i], i < table_decl_count ? decl->name : "subject",
		                  with_schema);
	}
	if (!ready)
		return fail(err, "starting SQLite: %s", sqlite3_errmsg(database->handle));
	sqlite3_limit(database->handle, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_limit(database->handle, SQLITE_LIMIT_LENGTH, LONGEST_VALUE_BYTES);
	sqlite3_db_config(database->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
	add_functions(database->handle);
	sqlite3_progress_handler(database->handle, STEPS_BETWEEN_CHECKS, interrupt, NULL);
	sqlite3_set_authorizer(database->handle, authorize, database);
	*database_out = MOVE(database);
	return true;
}

void database_close(struct database *database)
{
	sqlite3_close(database->handle);
	for (size_t i = 0; i <= table_decl_count; i++)
		source_cleanup(&database->sources[i]);
	free(database->sources);
	free(database);
}

// Suggests a column of the tables that the statement mentions.
static bool unknown_column(const struct database *database, const char *statement, const char *typed, struct error *err)
{
	SCOPED(vec) VEC(const char *) names = {0};
	const char *dot = strrchr(typed, '.'), *column = dot ? dot + 1 : typed;
	for (size_t i = 0; i < table_decl_count; i++) {
		const struct table_decl *decl = database->sources[i].decl;
		for (size_t j = 0; strcasestr(statement, decl->name) && j < decl->column_count; j++) {
			// Then it is the table or its alias that is wrong.
			if (!strcasecmp(decl->columns[j].name, column))
				return fail_usage(err, "unknown column '%.100s'", typed);
			vec_push(&names, decl->columns[j].name);
		}
	}
	return fail_unknown(err, "column", column, names.items, names.count);
}

static bool fail_read_only(struct error *err)
{
	return fail_usage(err, "a query can only read the trace: write a SELECT");
}

static bool explain(const struct database *database, const char *statement, struct error *err)
{
	if (database->failure.text[0]) {
		*err = database->failure;
		return false;
	}
	const char *message = sqlite3_errmsg(database->handle), *name;
	const struct table_decl *decl;
	if ((name = after_start(message, "no such column: ")))
		return unknown_column(database, statement, name, err);
	if ((name = after_start(message, "no such table: ")) && !table_decl_find(name, &decl, err))
		return false;
	int code = sqlite3_errcode(database->handle);
	if (code == SQLITE_AUTH || strstr(message, "may not be modified"))
		return fail_read_only(err);
	return code == SQLITE_ERROR ? fail_usage(err, "%s", message) : fail(err, "%s", message);
}

// The text must be one statement. Afterwards the sources know which columns it uses.
static bool database_prepare(struct database *database, const char *text, sqlite3_stmt **statement_out,
                             struct error *err)
{
	const char *rest = text;
	*statement_out = NULL;
	while (*rest) {
		SCOPED(statement) sqlite3_stmt *statement = NULL;
		if (sqlite3_prepare_v2(database->handle, rest, -1, &statement, &rest))
			return explain(database, text, err);
		if (!statement)
			continue;
		if (*statement_out)
			return fail_usage(err, "there is more than one statement: run them one at a time");
		if (!sqlite3_stmt_readonly(statement))
			return fail_read_only(err);
		*statement_out = MOVE(statement);
	}
	return *statement_out || fail_usage(err, "the query is empty");
}

bool database_open_for(struct model *model, struct range range, const struct table_decl *subject, const char *text,
                       struct database **database_out, sqlite3_stmt **statement_out, struct error *err)
{
	do {
		SCOPED(database) struct database *database = NULL;
		SCOPED(statement) sqlite3_stmt *statement = NULL;
		if (database_open(model, range, subject, strcasestr(text, "sqlite_"), &database, err) &&
		    database_prepare(database, text, &statement, err)) {
			*database_out = MOVE(database);
			*statement_out = MOVE(statement);
			return true;
		}
	} while (discover_columns(model, subject ? subject->name : NULL, &text, 1, err));
	return false;
}

bool database_step(struct database *database, sqlite3_stmt *statement, bool *more, struct error *err)
{
	int status = sqlite3_step(statement);
	*more = status == SQLITE_ROW;
	return *more || status == SQLITE_DONE || explain(database, sqlite3_sql(statement), err);
}

enum column_type statement_column_type(sqlite3_stmt *statement, int column)
{
	const char *declared = sqlite3_column_decltype(statement, column);
	const char *name = declared ? strchr(declared, ' ') : NULL;
	for (enum column_type type = 0; name && type < TYPE_ANY; type++)
		if (!strcmp(name + 1, column_type_name(type)))
			return type;
	return TYPE_ANY;
}
