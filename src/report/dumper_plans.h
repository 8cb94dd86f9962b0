// What dumper_plans.c compiles the rows of report/dumper_rows.h to, and dumper_lines.c follows for each event.
#pragma once

#include "report/dumper_lines.h"
#include "report/dumper_rows.h"

enum {
	NAME_WIDTH = 23,
	TIME_WIDTH = 10,
	COPY_BYTES = CELL_CACHE_SPARE_BYTES, // the size of a piece
	NUMBER_BYTES = 3 * COPY_BYTES,       // what putting a number may overwrite
	MOST_WORDS = 8,
	MOST_DETAIL = 0xffffff, // in the key of a cached text
};

struct step {
	struct dumper_cell cell;
	struct string after; // the fixed cells that follow
};

struct plan {
	struct dumper_row row;
	struct string name;
	VEC(struct step) steps;
	VEC(struct dumper_cell) cells;    // if they are the event's own fields
	uint32_t words[MOST_WORDS], also; // the model's ids
	size_t most_bytes;                // of a line, without its texts
};

// The rows for the starts or the ends of one type's events. The last of those for ends takes what no other does.
struct group {
	const struct event_type *type;
	bool at_start;
	VEC(struct plan) plans;
};

struct dumper_lines {
	const struct model *model;
	bool one_line_stacks;
	struct arena arena;
	VEC(struct group) groups;
	VEC(struct event_source) sources;
};
