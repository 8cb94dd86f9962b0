// The rows of `counters`, summed up for each name, CPU and process, for the reports that are made of them.
#pragma once

#include "report/report.h"

// Each figure may be MISSING, or NAN.
struct course {
	struct string name, unit;
	int64_t cpu;
	uint32_t process;
	double first, last, least, most, mean; // of a level; the mean is over time, and whole if all readings are
	bool has_fraction;
	int64_t change, highest_rate; // of a total, within the range
	int64_t growth, mean_rate;    // from the first level to the last; over the whole range
	double area, known_ns;
};

struct courses {
	struct course *items; // in the order of their first readings
	size_t count, capacity;
};

// The nearest integer, or MISSING.
int64_t course_round(double figure);

// `where` narrows the request's own filters. The result is released with SCOPED(vec).
bool courses_read(const struct request *request, const char *where, struct courses *courses, struct error *err);
