// Which rows a query is about.
#pragma once

#include "query/rows.h"

struct selection {
	const char *table;
	struct range range;        // keeps the rows that touch it, and clips their durations to it
	const char *where;         // an SQL expression over the table's columns, or NULL
	const struct rows *chosen; // if not NULL, the rows themselves, with the query's columns loaded
};

// Chooses the rows, and loads the columns whose bits are in `columns`. `decl` is the selection's table.
bool select_rows(struct model *model, const struct table_decl *decl, const struct selection *selection,
                 uint64_t columns, struct rows *rows_out, struct error *err);
