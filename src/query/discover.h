// Some columns, such as the fields of events, are known only once the whole table has been read. So they are looked for
// only when a query has failed for want of one.
#pragma once

#include "model/table.h"

// Takes the query's failure, and its texts, any of which may be NULL. `table` is NULL for the tables that those name.
// True if it has added columns, so that the query is worth another try.
bool discover_columns(struct model *model, const char *table, const char *const *texts, size_t text_count,
                      struct error *failure);
