// The SQL aggregates median(X) and percentile(X, PERCENT). As in pivots, the answer is the least value that so many
// percent of the values do not exceed. Values that are no numbers are left out.
#pragma once

#include <sqlite3.h>

void sql_percentile_step(sqlite3_context *context, int count, sqlite3_value **values);
void sql_percentile_final(sqlite3_context *context);
