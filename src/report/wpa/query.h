// WPA's query language, as in `[Process]:="a (1)" OR NOT [Weight]:>5ms`.
#pragma once

#include "base/buffer.h"
#include "report/wpa/tables.h"

// Appends an SQL condition over our table that is never NULL. Fails on a mistake, and on a column that we lack.
bool wpa_query_to_sql(const struct wpa_table *table, const char *query, struct buffer *sql, struct error *err);
