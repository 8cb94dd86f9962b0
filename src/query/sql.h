// SQLite over the model's tables. A query can only read them: it cannot write, attach files or load extensions.
#pragma once

#include "query/result.h"

// Runs one statement, over tables that hold only the rows of `range`, clipped to it. A result column has the type of
// the table's column that it repeats; otherwise it is TYPE_ANY. Mistakes in the query are usage errors.
bool sql_run(struct model *model, const char *query, struct range range, struct result **result_out, struct error *err);

struct sql_limits {
	size_t row_count;  // rows beyond it are only counted
	size_t size_bytes; // a result that needs more memory is an error; whole GiB
};

bool sql_run_limited(struct model *model, const char *query, struct range range, struct sql_limits limits,
                     struct result **result_out, struct error *err);
