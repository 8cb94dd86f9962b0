// A table as SQLite reads it: a virtual table over the model's columns.
//
// Equalities and ranges are tested here first, without making SQL values. When the same kind of search keeps coming,
// as in a join, the rows are sorted for it once. SQLite still checks every condition, so this may only ever let too
// many rows through. Rows come grouped or sorted where that is quicker here than in SQLite.
#pragma once

#include <sqlite3.h>

#include "query/rows.h"

struct source {
	struct model *model;
	const struct table_decl *decl;
	struct range range;
	struct error *failure;
	uint64_t used;    // the columns that prepared statements read
	struct rows rows; // opened on the first search, unless it has a table by then; a rowid is a position in it
	VEC(struct index *) indexes;
	VEC(struct arrangement {
		char *order; // as a plan has it
		uint32_t *positions;
	}) arrangements;
};

void source_cleanup(struct source *source);

// Its client data is a source.
extern const sqlite3_module scan_module;
