// A .wpaProfile, in the words of our tables: what the viewer shows as tabs and wpaexporter writes as files.
#pragma once

#include "query/stack_tags.h"
#include "report/wpa/tables.h"

// A visible column that we have.
struct wpa_shown {
	const struct wpa_column *column;
	const char *name;      // as in the profile
	const char *aggregate; // such as "max", or NULL
	const char *term;      // for query/pivot.h: the column, or its aggregate
	const char *unit;      // or NULL
	bool is_key;
};

struct wpa_graph {
	const struct wpa_table *table;
	const char *view, *preset; // their names, which may be empty
	size_t view_index;
	const struct wpa_shown *shown; // the keys come first
	size_t shown_count;
	bool grouped;
	const char *where; // or NULL
	const struct wpa_shown *sort;
	bool descending, has_chart;
	const char *chart_type; // as in the profile
};

// Starts zeroed, and needs its cleanup after a failure too.
struct wpa_profile {
	VEC(struct wpa_graph) graphs;
	VEC(const char *) files; // the last names of the stack tags and regions that it refers to
	VEC(const char *) notes; // sentences on what was left out
	struct arena arena;
};

void wpa_profile_cleanup(struct wpa_profile *profile);

bool wpa_profile_read(struct wpa_profile *profile, const struct xml *xml, struct error *err);

void wpa_profile_note(struct wpa_profile *profile, const char *format, ...) PRINTF_LIKE(2);
