#include "report/intervals.h"

#include <inttypes.h>

#include "base/parse.h"
#include "base/units.h"
#include "query/timeline.h"
#include "report/facts.h"
#include "report/fields.h"

enum {
	MOST_AMOUNTS = 1 << 26,
	MOST_CPUS = 8192,
	TIME_WIDTH = 10,
	AMOUNT_WIDTH = 7
};

void intervals_cleanup(struct intervals *intervals)
{
	VEC_FOR(series, &intervals->series)
		free(series->amounts);
	vec_free(&intervals->series);
}

static bool check_room(const struct intervals *intervals, struct error *err)
{
	return intervals->count <= MOST_AMOUNTS / (intervals->series.count + 1) ||
	       fail_usage(err, "intervals of %s make over %d numbers: choose longer ones, or a -range",
	                  format_duration(intervals->step_ns).text, MOST_AMOUNTS);
}

static bool add_series(struct intervals *intervals, struct value key, struct error *err)
{
	if (!check_room(intervals, err))
		return false;
	vec_push(&intervals->series, (struct interval_series){key, mem_zarray(intervals->count + 1, sizeof(int64_t))});
	return true;
}

static int compare_series(const void *left, const void *right)
{
	struct value a = ((const struct interval_series *)left)->key, b = ((const struct interval_series *)right)->key;
	if (a.kind != b.kind)
		return COMPARE(b.kind, a.kind);
	return a.kind == VALUE_TEXT ? strcmp(a.text, b.text) : COMPARE(a.integer, b.integer);
}

static void add_row(const struct intervals *intervals, const struct timeline *timeline, const struct strip *strip,
                    uint32_t row, int64_t *amounts)
{
	int64_t start_ns = strip->starts[row], last_ns = strip_last_ns(timeline, strip, row);
	if (last_ns < intervals->range.from_ns)
		return;
	size_t index = (MAX(start_ns, intervals->range.from_ns) - intervals->range.from_ns) / intervals->step_ns;
	for (; index < intervals->count && interval_at(intervals, index).from_ns <= last_ns; index++) {
		struct range part = interval_at(intervals, index);
		int64_t amount = timeline->spread ? strip_amount(timeline, strip, row, part.from_ns - start_ns,
		                                                 part.to_ns - start_ns)
		                                  : (start_ns < part.to_ns) * strip->values[row];
		amounts[index] = add_saturating(amounts[index], amount);
	}
}

static bool add_rows(struct intervals *intervals, const struct timeline *timeline, struct error *err)
{
	const struct groups *groups = &timeline->groups;
	SCOPED(mem) uint32_t *series_by_slot = mem_zarray(groups->grouping.slot_count + 1, sizeof(uint32_t));
	struct strip strip;
	for (uint32_t index = 0; index < timeline->strip_count; index++) {
		timeline_read(timeline, index, &strip);
		for (uint32_t row = 0; row < strip.count; row++) {
			if (strip.starts[row] == MISSING)
				continue;
			uint32_t slot = strip.slots[row];
			if (!series_by_slot[slot]) {
				unsigned column = groups->keys.items->aggregate.column;
				struct value key = value_of(groups->rows.model, rows_type(&groups->rows, column),
				                            grouping_key(&groups->grouping, slot, column));
				if (!add_series(intervals, key, err))
					return false;
				series_by_slot[slot] = intervals->series.count;
			}
			add_row(intervals, timeline, &strip, row,
			        intervals->series.items[series_by_slot[slot] - 1].amounts);
		}
	}
	vec_sort(&intervals->series, compare_series);
	return true;
}

// With the columns that place the measure in time.
static uint64_t columns_read(const struct table_decl *decl, const struct terms *terms)
{
	const struct column_decl *measure = &decl->columns[terms->items->aggregate.column];
	uint64_t columns = terms_columns(terms) | column_bit(table_time_column(decl));
	const char *names[] = {measure->starts_at, measure->ends_at, measure->part_of};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		columns |= names[i] ? column_bit(column_decl_index(decl, names[i])) : 0;
	return columns;
}

bool intervals_run(const struct action_request *request, const struct interval_query *query,
                   struct intervals *intervals, struct error *err)
{
	*intervals = (struct intervals){action_bounds(request), query->default_step_ns};
	if (!action_time(request, query->option, 0, NS_PER_S, &intervals->step_ns, err))
		return false;
	if (intervals->step_ns < NS_PER_US)
		return fail_usage(err, "-%s takes an interval of at least 1us", query->option);
	int64_t length_ns = MAX(intervals->range.to_ns - intervals->range.from_ns, 0);
	intervals->count = (length_ns + intervals->step_ns - 1) / intervals->step_ns;

	const struct table_decl *decl;
	SCOPED(vec) struct terms terms = {0};
	SCOPED(rows) struct rows rows = {0};
	SCOPED(timeline) struct timeline timeline = {0};
	return check_room(intervals, err) && table_decl_find(query->table, &decl, err) &&
	       terms_parse(decl, query->measure, &terms, err) && terms_parse(decl, query->group, &terms, err) &&
	       select_rows(request->model, decl, &(struct selection){query->table, .where = query->where},
	                   columns_read(decl, &terms), &rows, err) &&
	       timeline_init(&timeline, &rows, query->group, terms.items->aggregate, err) &&
	       add_rows(intervals, &timeline, err);
}

bool intervals_fill_cpus(struct model *model, struct intervals *intervals, struct error *err)
{
	SCOPED(facts) struct facts facts = {0};
	if (!facts_load(model, &facts, err))
		return false;
	int64_t cpu_count = MIN(facts_integer(&facts, "cpus"), MOST_CPUS);
	size_t next = 0, known_count = intervals->series.count;
	for (int64_t cpu = 0; cpu < cpu_count; cpu++) {
		if (next < known_count && intervals->series.items[next].key.integer == cpu)
			next++;
		else if (!add_series(intervals, value_integer(cpu), err))
			return false;
	}
	vec_sort(&intervals->series, compare_series);
	return true;
}

static char *make_heading(const char *prefix, struct value key)
{
	if (key.kind == VALUE_INTEGER)
		return mem_printf("%s%" PRId64, prefix, key.integer);
	const char *text = key.kind == VALUE_TEXT ? key.text : "Unknown";
	return mem_printf("%s%s", starts_with(text, prefix) ? "" : prefix, text);
}

void intervals_write(const struct intervals *intervals, const char *prefix, enum interval_form form, struct output *out)
{
	struct buffer *line = &out->pending;
	SCOPED(vec) VEC(int) widths = {0};
	action_start_part(out);
	field_add_text(line, string_of("StartTime"), TIME_WIDTH);
	field_add_text(line, string_of("EndTime"), TIME_WIDTH);
	VEC_FOR(series, &intervals->series) {
		SCOPED(mem) char *heading = make_heading(prefix, series->key);
		vec_push(&widths, MAX((int)strnlen(heading, 40), AMOUNT_WIDTH));
		field_add_text(line, string_of(heading), AMOUNT_WIDTH);
	}
	output_end_line(out);
	for (size_t index = 0; index < intervals->count && !out->write_errno; index++) {
		struct range part = interval_at(intervals, index);
		int64_t length_ns = part.to_ns - part.from_ns;
		field_add_integer(line, microseconds(part.from_ns), TIME_WIDTH);
		field_add_integer(line, microseconds(part.to_ns), TIME_WIDTH);
		for (size_t i = 0; i < widths.count; i++) {
			int64_t amount = intervals->series.items[i].amounts[index], used_ns = MIN(amount, length_ns);
			if (form == INTERVAL_AMOUNT)
				field_add_integer(line, amount, widths.items[i]);
			else
				field_add_percent(line, form == INTERVAL_USED ? used_ns : length_ns - used_ns,
				                  length_ns, widths.items[i]);
		}
		output_end_line(out);
	}
}

bool intervals_write_cpus(const struct action_request *request, struct interval_query query, enum interval_form form,
                          struct output *out, struct error *err)
{
	SCOPED(intervals) struct intervals intervals = {0};
	query.group = "cpu";
	if (!intervals_run(request, &query, &intervals, err))
		return false;
	// Without any such event, the CPUs are not known to have been idle.
	if (!intervals.series.count)
		intervals.count = 0;
	if (!intervals_fill_cpus(request->model, &intervals, err))
		return false;
	intervals_write(&intervals, "Cpu ", form, out);
	return true;
}
