// WPA's tables and columns, and which of ours each is. docs/wpa.md shows this, and a test keeps the two equal.
#pragma once

#include "model/table.h"

enum wpa_kind {
	WPA_PLAIN,
	WPA_PROCESS,   // "name (pid)"
	WPA_COUNT,     // `ours` is an aggregate, and a single row has 1
	WPA_PERCENT,   // of all the CPUs' time in the range
	WPA_CONDITION, // `ours` is an SQL expression, which only a filter can use
};

struct wpa_column {
	const char *names; // WPA's, separated by |
	const char *ours;
	enum wpa_kind kind;
	const char *pid;  // the second column of WPA_PROCESS
	const char *unit; // if that is not the usual one: ms for durations, s for times, B for sizes
};

struct wpa_table {
	const char *guid; // all that a profile says of a table; NULL if it is not known
	const char *name;
	const char *ours;                 // NULL if Linux has nothing like it
	const char *where;                // which of our rows it has, or NULL
	const struct wpa_column *columns; // the last is zeroed
};

// The last is zeroed.
extern const struct wpa_table wpa_tables[];

// These ignore case, spaces and braces, and give NULL for what they do not know.
const struct wpa_table *wpa_table_find(const char *guid);
const struct wpa_column *wpa_column_find(const struct wpa_table *table, const char *name);

// The unit is NULL for a column that has none.
enum column_type wpa_column_type(const struct wpa_table *table, const struct wpa_column *column);
const char *wpa_column_unit(const struct wpa_table *table, const struct wpa_column *column);

// How many nanoseconds or bytes a unit such as "ms" or "KB" is; 0 if it is none.
double wpa_unit_scale(const char *unit);
