// How the viewer first shows a table. Columns, terms and conditions are in the words of query/pivot.h.
#pragma once

// A way to arrange the pivot table.
struct preset_decl {
	const char *title;
	const char *group; // NULL lists the rows
	const char *show;
	const char *graphed; // a measure to draw over time, or NULL
	const char *where;
};

enum graph_kind {
	GRAPH_LINES,   // `measure` over time, with a series for each group
	GRAPH_AREAS,   // the same, stacked
	GRAPH_BARS,    // stacked too
	GRAPH_SPANS,   // a lane for each group, in which each row lasts for a while
	GRAPH_SCATTER, // a point for each row, as high as the column `measure`
	GRAPH_LENGTHS, // a bar for each row, as wide and as high as the duration `measure`
};

enum lane_order {
	LANES_BY_KEY,
	LANES_BY_START,
	LANES_BY_WORK // the longest total of the last state first
};

enum {
	MOST_STATES = 3
};

// Lines, areas and bars also take the measures "level(COLUMN)" and "level(count)": see query/levels.h.
struct graph_decl {
	const char *name, *title;
	enum graph_kind kind;
	const char *group, *measure, *where;
	unsigned preset; // the one that goes with it
	bool if_any;     // it is offered only if `where` leaves some rows

	// For a scatter plot of places, such as offsets: the column that says what they are places in. Each of its
	// values gets a band, empty stretches are squeezed, and a row without a place is a line across its band.
	const char *within;

	// The rest is about spans.
	struct {
		const char *name;
		const char *duration; // a column that a range clips; NULL for the table's whole span
	} states[MOST_STATES];
	const char *label; // a column, or NULL
	enum lane_order order;
	// An arrow leads to the end of a row's first state, from the lane whose group column `to` equals the row's
	// `from`.
	struct {
		const char *from, *to;
	} link;
};

#define TABLE_VIEWS(preset_array, graph_array) \
	.presets = (preset_array), .preset_count = COUNT_OF(preset_array), .graphs = (graph_array), \
	.graph_count = COUNT_OF(graph_array)
