#include "report/readings.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "report/sheet.h"

static bool explain_nothing(const struct request *request, const char *source, struct output *out, struct error *err)
{
	struct request unsorted = *request;
	unsorted.options[OPTION_SORT] = NULL;
	return grouped_run(&unsorted, "counters", source, &(struct grouping){.show = "name", .where = "0"}, out, err);
}

static struct short_text format_reading(double amount, const char *unit, bool is_rate)
{
	static const struct {
		const char *unit, *shown, *shown_rate;
		double divisor;
	} scaled[] = {{"Hz", " GHz", " GHz/s", 1e9},
	              {"uJ", " J", " W", 1e6},
	              {"uW", " W", " W/s", 1e6},
	              {"millicelsius", " °C", " °C/s", 1e3},
	              {"percent", "%", "%/s", 1}};
	struct short_text text;
	for (size_t i = 0; i < COUNT_OF(scaled); i++) {
		if (!strcmp(unit, scaled[i].unit)) {
			snprintf(text.text, sizeof(text.text), "%.*f%s",
			         scaled[i].divisor > 1e3 ? 2 : scaled[i].divisor > 1, amount / scaled[i].divisor,
			         is_rate ? scaled[i].shown_rate : scaled[i].shown);
			return text;
		}
	}
	bool is_time = !strcmp(unit, "ns"), is_size = !strcmp(unit, "bytes");
	int64_t whole = course_round(amount);
	struct short_text plain = is_time ? format_duration(whole) : is_size ? format_size(whole) : format_count(whole);
	if (whole == MISSING || (!is_time && !is_size && (double)whole != amount))
		snprintf(plain.text, sizeof(plain.text), "%.6g", amount);
	bool is_said = is_time || is_size || !unit[0] || !strcmp(unit, "count");
	if (is_time && is_rate)
		snprintf(text.text, sizeof(text.text), "%.1f%%", amount / 1e7);
	else
		snprintf(text.text, sizeof(text.text), "%.20s%s%.8s%s", plain.text, is_said ? "" : " ",
		         is_said ? "" : unit, is_rate ? "/s" : "");
	return text;
}

static void add_process_columns(struct result *result)
{
	result_add_column(result, "process", TYPE_TEXT);
	result_add_column(result, "pid", TYPE_NUMBER);
	result_add_column(result, "process_key", TYPE_NUMBER);
}

static void add_process(struct result *result, uint32_t key)
{
	const struct process *process = model_process(result->model, key);
	result_add(result, value_text(model_text(result->model, process->name)));
	result_add(result, value_integer(key && process->pid >= 0 ? process->pid : MISSING));
	result_add(result, value_integer(key ? (int64_t)key : MISSING));
}

static bool is_blank(struct value value, const char *column)
{
	return !strcmp(column, "process_key") || !strcmp(column, "unit") ||
	       (value.kind == VALUE_INTEGER && !value.integer && strcmp(column, "cpu") != 0);
}

// In text, a column without a value says nothing, and neither do the keys and units.
static void write_result(const struct result *result, struct output *out)
{
	SCOPED(buffer) struct buffer shown = {0};
	sheet_write(&(struct sheet){result, .columns = sheet_filled_columns(result, is_blank, &shown),
	                            .plain_headings = true},
	            out);
}

static int compare_courses(const void *left, const void *right)
{
	const struct course *a = left, *b = right;
	int by_name = strverscmp(a->name.text ? a->name.text : "", b->name.text ? b->name.text : "");
	return by_name ? by_name : a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->process, b->process);
}

static double real_of(int64_t integer)
{
	return integer == MISSING ? NAN : (double)integer;
}

static void add_course(const struct course *course, bool is_text, struct result *result)
{
	result_add(result, value_text(course->name));
	result_add(result, value_integer(course->cpu));
	add_process(result, course->process);
	result_add(result, value_text(course->unit));
	double figures[] = {course->first,
	                    course->least,
	                    course->mean,
	                    course->most,
	                    course->last,
	                    real_of(course->change),
	                    real_of(course->mean_rate),
	                    real_of(course->highest_rate)};
	for (size_t i = 0; i < COUNT_OF(figures); i++) {
		if (!is_text || isnan(figures[i])) {
			result_add(result, value_simplest(figures[i]));
			continue;
		}
		struct short_text text = format_reading(figures[i], course->unit.text ? course->unit.text : "",
		                                        i >= COUNT_OF(figures) - 2);
		result_add(result, result_keep(result, text.text, strlen(text.text)));
	}
}

bool courses_write(const struct request *request, const char *where, const char *source, struct output *out,
                   struct error *err)
{
	static const char *const figures[] = {"first", "min", "mean", "max", "last", "total", "mean_rate", "max_rate"};
	if (request->options[OPTION_SORT])
		return fail_usage(err, "these readings have different units, so --sort cannot order them");
	SCOPED(vec) struct courses courses = {0};
	if (!courses_read(request, where, &courses, err))
		return false;
	if (!courses.count && out->format == FORMAT_TEXT)
		return explain_nothing(request, source, out, err);
	vec_sort(&courses, compare_courses);
	SCOPED(result) struct result *result = result_create(request->model);
	result_add_column(result, "name", TYPE_TEXT);
	result_add_column(result, "cpu", TYPE_NUMBER);
	add_process_columns(result);
	result_add_column(result, "unit", TYPE_TEXT);
	for (size_t i = 0; i < COUNT_OF(figures); i++)
		result_add_column(result, figures[i], TYPE_COUNT);
	for (size_t i = 0; i < MIN(courses.count, limit_rows(request->limit, out, 10 * DEFAULT_TEXT_ROWS)); i++)
		add_course(&courses.items[i], out->format == FORMAT_TEXT, result);
	result->full_row_count = courses.count;
	write_result(result, out);
	return true;
}

// A program's courses, which lie together once they are sorted by process.
struct program {
	const struct course *items;
	size_t count;
	int64_t order;
};

static const struct course *find_course(const struct program *program, const char *name)
{
	VEC_FOR(course, program)
		if (course->name.text && !strcmp(course->name.text, name))
			return course;
	return NULL;
}

// A ratio is in thousandths.
static int64_t figure_of(const struct program *program, const struct figure_column *column)
{
	const struct course *course = find_course(program, column->name);
	// A total that did not grow has no reading.
	if (!course)
		return column->figure == FIGURE_CHANGE && find_course(program, "process.cpu") ? 0 : MISSING;
	switch (column->figure) {
	case FIGURE_MOST:
		return course_round(course->most);
	case FIGURE_MEAN:
		return course_round(course->mean);
	case FIGURE_GROWTH:
		return course->growth;
	case FIGURE_CHANGE:
		return course->change;
	default:
		break;
	}
	const struct course *divisor = find_course(program, column->divisor);
	bool is_known = divisor && divisor->change > 0 && course->change != MISSING;
	return is_known ? (int64_t)((__int128_t)course->change * 1000 / divisor->change) : MISSING;
}

static int compare_processes(const void *left, const void *right)
{
	return COMPARE(((const struct course *)left)->process, ((const struct course *)right)->process);
}

static int compare_programs(const void *left, const void *right)
{
	const struct program *a = left, *b = right;
	return a->order != b->order ? COMPARE(b->order, a->order) : compare_processes(a->items, b->items);
}

// A column may also be named as text heads it.
static bool choose_order(const char *typed, const struct figure_column *columns, size_t count, unsigned *index_out,
                         struct error *err)
{
	SCOPED(mem) const char **titles = mem_zarray(count, sizeof(*titles));
	for (size_t i = 0; i < count; i++)
		titles[i] = columns[i].title;
	*index_out = 0;
	SCOPED(mem) char *timed = mem_printf("%s_ns", typed ? typed : "");
	return !typed || parse_choice("column", timed, titles, count, index_out, &(struct error){0}) ||
	       parse_choice("column", typed, titles, count, index_out, err);
}

bool courses_write_by_process(const struct request *request, struct courses *courses,
                              const struct figure_column *columns, size_t column_count, const char *source,
                              struct output *out, struct error *err)
{
	unsigned order;
	if (!choose_order(request->options[OPTION_SORT], columns, column_count, &order, err))
		return false;
	if (!courses->count && out->format == FORMAT_TEXT)
		return explain_nothing(request, source, out, err);
	vec_sort(courses, compare_processes);
	SCOPED(vec) VEC(struct program) programs = {0};
	VEC_FOR(course, courses) {
		if (!programs.count || course[-1].process != course->process)
			vec_push(&programs, (struct program){course});
		programs.items[programs.count - 1].count++;
	}
	VEC_FOR(program, &programs)
		program->order = figure_of(program, &columns[order]);
	vec_sort(&programs, compare_programs);

	SCOPED(result) struct result *result = result_create(request->model);
	add_process_columns(result);
	for (size_t i = 0; i < column_count; i++)
		result_add_column(result, columns[i].title, columns[i].type);
	for (size_t row = 0; row < MIN(programs.count, limit_rows(request->limit, out, DEFAULT_TEXT_ROWS)); row++) {
		add_process(result, programs.items[row].items->process);
		for (size_t i = 0; i < column_count; i++) {
			int64_t figure = figure_of(&programs.items[row], &columns[i]);
			bool is_ratio = columns[i].figure == FIGURE_RATIO && figure != MISSING;
			result_add(result, is_ratio ? value_real((double)figure / 1000) : value_integer(figure));
		}
	}
	result->full_row_count = programs.count;
	write_result(result, out);
	return true;
}
