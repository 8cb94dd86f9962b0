// The weight of one function, by its source lines.
#pragma once

#include "query/rows.h"

struct source_line {
	uint32_t file, line; // 0 if unknown
	uint32_t frame;      // one that has it
	int64_t self, total; // a recursive stack counts once, at its innermost call
	uint64_t count;
};

struct source_lines {
	struct source_line *items; // by file and line
	size_t count, capacity;
};

// `weight` is a column, or -1 to count rows. Release the lines with SCOPED(vec).
void source_lines_find(const struct rows *rows, unsigned stack, int weight, uint32_t function,
                       struct source_lines *lines);
