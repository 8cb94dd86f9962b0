// Draws a flame graph as one SVG file that needs nothing else. It reads as a picture where scripts are off; in a
// browser it also zooms and searches. The roots are at the top, so that the first screen is never empty sky.
#pragma once

#include "base/units.h"
#include "report/output.h"

enum flame_kind {
	FLAME_GROUP, // a process, or everything
	FLAME_USER,
	FLAME_KERNEL
};

// Boxes come in depth-first order. The first is the only one at depth 0, and none is lighter than its children.
struct flame_box {
	struct string name, module; // the module may be NULL
	int64_t weight;
	uint32_t depth;
	enum flame_kind kind;
	int64_t before, after; // if the graph compares
};

struct flame {
	const char *title, *subtitle;
	bool waiting; // drawn in cool colours
	const struct flame_box *boxes;
	size_t box_count;
	struct short_text (*format)(int64_t weight);
	bool compares; // what grew is red, and what shrank is blue
};

// Boxes with less than this share of the whole are left out, with their children.
enum {
	FLAME_FINEST_SHARE = 20000
};

void flame_draw(const struct flame *flame, struct output *out);
