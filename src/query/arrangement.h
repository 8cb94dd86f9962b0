// A table's rows in the order that SQL's GROUP BY or ORDER BY asks for. The groups are sorted rather than the rows, so
// this takes time by the row, where SQLite's own sorting takes many times that.
#pragma once

#include "query/rows.h"

struct arranged_column {
	unsigned column;
	bool descending;
};

// The positions, for the caller to free. NULL is the least value, and rows that agree keep their order. Stacks and
// addresses go by their frames and values, which is not quite the order of their text.
uint32_t *arrange_rows(const struct rows *rows, const struct arranged_column *columns, size_t count);
