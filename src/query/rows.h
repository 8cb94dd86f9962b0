// Some rows of a table, as a range shows them. Queries read columns through this, a block at a time.
#pragma once

#include "model/table.h"

struct rows {
	struct model *model;
	struct table *table;
	struct range range;
	uint32_t *ids; // the table's rows, or NULL for the first `count`
	uint32_t count;
};

void rows_cleanup(struct rows *rows);
