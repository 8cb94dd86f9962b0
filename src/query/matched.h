// The SQL function matched(TEXT, PATTERN): a regular expression's first group, or else all that it matches, in any
// case. NULL if it matches nothing. `TEXT REGEXP PATTERN` says whether it does.
#pragma once

#include <sqlite3.h>

void sql_matched(sqlite3_context *context, int count, sqlite3_value **values);
void sql_regexp(sqlite3_context *context, int count, sqlite3_value **values);
