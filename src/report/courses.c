#include "report/courses.h"

#include <math.h>

#include "base/units.h"
#include "query/aggregate.h"

enum {
	NAME,
	UNIT,
	CPU,
	PROCESS,
	VALUE,
	DURATION,
	CHANGE,
	RATE,
	COLUMN_COUNT
};

static const char *const column_names[COLUMN_COUNT] = {"name",  "unit",        "cpu",    "process_key",
                                                       "value", "duration_ns", "change", "rate"};

int64_t course_round(double figure)
{
	return fabs(figure) < 0x1p62 ? llround(figure) : MISSING;
}

static void add_level(struct course *course, double value, int64_t duration_ns)
{
	course->first = isnan(course->first) ? value : course->first;
	course->least = fmin(course->least, value);
	course->most = fmax(course->most, value);
	course->last = value;
	course->has_fraction |= value != floor(value);
	course->growth = course_round(value - course->first);
	course->area += value * (double)duration_ns;
	course->known_ns += (double)duration_ns;
	course->mean = course->known_ns > 0 ? course->area / course->known_ns : value;
	course->mean = course->has_fraction ? course->mean : round(course->mean);
}

// A range that cuts the row's time gets its share of the change.
static void add_total(struct course *course, const int64_t *cells, int64_t whole_ns)
{
	int64_t change = cells[CHANGE];
	if (cells[DURATION] < whole_ns)
		change = (int64_t)((__int128_t)change * cells[DURATION] / whole_ns);
	course->change = add_saturating(course->change == MISSING ? 0 : course->change, change);
	course->highest_rate = MAX(course->highest_rate, cells[RATE]);
}

static struct course new_course(const struct model *model, const int64_t *cells)
{
	struct course course = {model_text(model, MAX(cells[NAME], 0)), model_text(model, MAX(cells[UNIT], 0)),
	                        cells[CPU], MAX(cells[PROCESS], 0)};
	course.first = course.last = course.least = course.most = course.mean = NAN;
	course.growth = course.mean_rate = course.change = course.highest_rate = MISSING;
	return course;
}

bool courses_read(const struct request *request, const char *where, struct courses *courses, struct error *err)
{
	const struct table_decl *decl;
	struct selection selection = request_selection(request, "counters");
	SCOPED(mem) char *both = mem_printf("(%s) AND (%s)", where, request->where ? request->where : "1");
	selection.where = request->where ? both : where;
	SCOPED(rows) struct rows rows = {0};
	if (!table_decl_find("counters", &decl, err) ||
	    !select_rows(request->model, decl, &selection, all_columns(decl), &rows, err))
		return false;
	unsigned columns[COLUMN_COUNT];
	for (int i = 0; i < COLUMN_COUNT; i++)
		columns[i] = column_decl_index(decl, column_names[i]);
	struct grouping grouping;
	grouping_init(&grouping, &rows,
	              column_bit(columns[NAME]) | column_bit(columns[CPU]) | column_bit(columns[PROCESS]));
	SCOPED(mem) uint32_t *places = mem_zarray(grouping.slot_count, sizeof(*places));
	for (uint32_t row = 0; row < rows.count; row++) {
		int64_t cells[COLUMN_COUNT];
		for (int i = 0; i < COLUMN_COUNT; i++)
			cells[i] = rows_get(&rows, columns[i], row);
		uint32_t scratch, *place = &places[*grouping_slots(&grouping, row, 1, &scratch)];
		if (!*place) {
			vec_push(courses, new_course(request->model, cells));
			*place = courses->count;
		}
		if (cells[CHANGE] != MISSING)
			add_total(&courses->items[*place - 1], cells,
			          column_get(&rows.table->columns[columns[DURATION]], rows_id(&rows, row)));
		else if (cells[VALUE] != MISSING)
			add_level(&courses->items[*place - 1], real_from_raw(cells[VALUE]), cells[DURATION]);
	}
	grouping_cleanup(&grouping);
	VEC_FOR(course, courses)
		if (course->change != MISSING && request_duration_ns(request) > 0)
			course->mean_rate =
			        course_round((double)course->change * NS_PER_S / (double)request_duration_ns(request));
	return true;
}
