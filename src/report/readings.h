// Writes courses of readings, as a list or with a row for each program.
#pragma once

#include "report/courses.h"
#include "report/grouped.h"

// A row for each course, with the unit in each figure of text. `source` is named if there is none.
bool courses_write(const struct request *request, const char *where, const char *source, struct output *out,
                   struct error *err);

enum figure {
	FIGURE_MOST,
	FIGURE_MEAN,
	FIGURE_GROWTH,
	FIGURE_CHANGE,
	FIGURE_RATIO // of its change to that of `divisor`
};

struct figure_column {
	const char *title;
	enum column_type type;
	const char *name; // of the readings
	enum figure figure;
	const char *divisor;
};

// A row for each run of a program, sorted as the request says or else by the first of the columns. Text leaves out
// the columns that no row has a figure in.
bool courses_write_by_process(const struct request *request, struct courses *courses,
                              const struct figure_column *columns, size_t column_count, const char *source,
                              struct output *out, struct error *err);
