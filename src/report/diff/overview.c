// One screen of what changed: the totals, and then the programs, functions and waits that changed most.
#include "report/diff/diff.h"
#include "report/diff/rows.h"
#include "report/facts.h"
#include "report/glance.h"
#include "report/report.h"
#include "report/sheet.h"

static const struct total {
	const char *name, *source, *table, *show, *where;
	bool is_judged;
} totals[] = {
        {"CPU time", "switches", "switches", "sum(run_ns)", .is_judged = true},
        {"CPU time, sampled", "samples", "samples", "sum(run_ns)", .is_judged = true},
        {"waiting for a CPU", "switches", "switches", "sum(ready_ns)"},
        {"waiting uninterruptibly", "switches", "switches", "sum(wait_ns)", "state = 'blocked'"},
        {"context switches", "switches", "switches", "count"},
        {"processes started", NULL, "processes", "count", "origin = 'fork'"},
        {"read from disks", "disk", "disk_io", "sum(size)", "op = 'read'"},
        {"written to disks", "disk", "disk_io", "sum(size)", "op = 'write'"},
        {"disk flushes", "disk", "disk_io", "count", "op = 'flush'"},
        {"hard faults", "hard-faults", "faults", "count", "hard = 1"},
        {"largest resident size", "memory", "counters", "max(size)", "name = 'process.peak_resident'"},
        {"allocated on the heap", "heap", "heap", "sum(size)"},
        {"system calls", "syscalls", "syscalls", "count"},
        {"file operations", "files", "file_io", "count"},
        {"sent and received", "network", "network", "sum(size)", "op IN ('send', 'receive')"},
};

enum {
	SECTION_ROWS = 6
};

struct overview {
	struct diff *diff;
	struct comparison_query query; // of the subjects
	struct buffer wheres[SIDES];
	struct facts facts[SIDES];
	struct threshold threshold;
	struct result *flat;
	struct output *out;
	const char *heading; // of the section, until its first line is written
	struct error *err;
};

static void overview_cleanup(struct overview *overview)
{
	wheres_cleanup(&overview->wheres);
	for (enum side side = BEFORE; side < SIDES; side++)
		facts_cleanup(&overview->facts[side]);
	result_cleanup(&overview->flat);
}

// Whether both sides could have its events: what was not recorded did not shrink to nothing.
static bool has_source(const struct overview *overview, const char *source)
{
	for (enum side side = BEFORE; source && side < SIDES; side++) {
		const char *list = facts_text(&overview->facts[side], "sources");
		SCOPED(mem) char *copy = mem_strdup(list ? list : source);
		char *rest = copy, *name;
		while ((name = strsep(&rest, ", ")) && strcmp(name, source) != 0)
			continue;
		if (!name)
			return false;
	}
	return true;
}

static void add_line(struct overview *overview, const char *section, struct string name, enum column_type type,
                     const struct value values[SIDES], bool regressed)
{
	struct output *out = overview->out;
	struct result *flat = overview->flat;
	if (out->format != FORMAT_TEXT) {
		result_add(flat, value_text(string_of(section)));
		result_add(flat, name.text ? result_keep(flat, name.text, name.length) : (struct value){0});
		result_add(flat, values[BEFORE]);
		result_add(flat, values[AFTER]);
		result_add(flat, value_change(values[BEFORE], values[AFTER]));
		result_add(flat, value_change_percent(values[BEFORE], values[AFTER]));
		result_add(flat, value_text(string_of(column_type_unit(type))));
		if (overview->threshold.text)
			result_add(flat, value_integer(regressed));
		return;
	}
	if (overview->heading) {
		output_end_line(out);
		diff_write_headings(MOVE(overview->heading), out);
	}
	diff_write_figures(type, values[BEFORE], values[AFTER], out);
	output_text(out, INK_PLAIN, name.text ? name : string_of("[unknown]"));
	if (regressed)
		output_printf(out, INK_HOT, "  regressed");
	output_end_line(out);
}

static struct comparison_query query_of(const struct overview *overview, const char *table, const char *where,
                                        struct buffer wheres[SIDES])
{
	struct comparison_query query = overview->query;
	for (enum side side = BEFORE; side < SIDES; side++) {
		const char *subject = query.from[side].where;
		if (subject && where)
			buffer_printf(&wheres[side], "%s AND %s", subject, where);
		query.from[side].table = table;
		query.from[side].where = subject && where ? buffer_text(&wheres[side]) : subject ? subject : where;
	}
	return query;
}

// Sets `*shown` if either side has any.
static bool add_total(struct overview *overview, const struct total *total, bool *shown)
{
	SCOPED(wheres) struct buffer wheres[SIDES] = {0};
	struct comparison_query query = query_of(overview, total->table, total->where, wheres);
	query.show = total->show;
	SCOPED(comparison) struct comparison comparison = {0};
	if (!comparison_run(&query, &comparison, overview->err))
		return false;
	const struct compared_column *measure = comparison.measures.items;
	struct value values[SIDES] = {0};
	for (enum side side = BEFORE; comparison.row_count && side < SIDES; side++) {
		values[side] = comparison_value(&comparison, 0, 0, side);
		values[side] = values[side].kind || !measure_adds_up(measure) ? values[side] : value_integer(0);
	}
	*shown = value_number(values[BEFORE]) != 0 || value_number(values[AFTER]) != 0;
	if (*shown)
		add_line(overview, "total", string_of(total->name), measure->type, values,
		         total->is_judged &&
		                 diff_judge(overview->diff, &overview->threshold, total->name, measure->type, values));
	return true;
}

// How long a command took says something about it. How long somebody recorded does not.
static void add_duration(struct overview *overview)
{
	struct value values[SIDES];
	bool is_of_commands = !overview->query.per_second;
	for (enum side side = BEFORE; side < SIDES; side++) {
		struct request request = {overview->query.models[side], overview->query.from[side].range};
		values[side] = value_integer(request_duration_ns(&request));
		is_of_commands &= range_is_whole(request.range) && facts_text(&overview->facts[side], "command");
	}
	add_line(overview, "total", string_of("duration"), TYPE_DURATION, values,
	         is_of_commands && diff_judge(overview->diff, &overview->threshold, "duration", TYPE_DURATION, values));
}

static bool add_totals(struct overview *overview)
{
	overview->heading = overview->query.per_second ? "totals, each second" : "totals";
	add_duration(overview);
	bool has_cpu_time = false;
	for (const struct total *total = totals; total < totals + COUNT_OF(totals); total++) {
		bool shown = false;
		if (has_source(overview, total->source) && !(total->is_judged && has_cpu_time) &&
		    !add_total(overview, total, &shown))
			return false;
		has_cpu_time |= shown && total->is_judged;
	}
	return true;
}

// With `least_rows`, a section that says no more than a total did is left out.
static bool add_section(struct overview *overview, const char *section, struct comparison *comparison,
                        size_t least_rows)
{
	SCOPED(result) struct result *rows = NULL;
	size_t limit = limit_rows(overview->diff->limit, overview->out, SECTION_ROWS);
	if (!diff_rows(comparison, overview->diff->sort, limit, &(struct threshold){0}, &rows, overview->err))
		return false;
	for (size_t row = 0; comparison->row_count >= least_rows && row < rows->row_count; row++) {
		struct value values[] = {sheet_value(rows, row, "before"), sheet_value(rows, row, "after")};
		if (value_number(sheet_value(rows, row, "change")) != 0 || overview->out->format != FORMAT_TEXT)
			add_line(overview, section, sheet_text(rows, row, rows->columns.items->name), TYPE_DURATION,
			         values, false);
	}
	return true;
}

static bool add_cpu_section(struct overview *overview, const char *column, const char *heading, size_t least_rows)
{
	struct comparison_query query = query_of(overview, "samples", NULL, NULL);
	query.group = column;
	query.show = "sum(run_ns)";
	overview->heading = heading;
	SCOPED(comparison) struct comparison comparison = {0};
	return comparison_run(&query, &comparison, overview->err) &&
	       add_section(overview, column, &comparison, least_rows);
}

// Each stack gives way to the place that it stands for. A wait for a child or a thread is somebody else's time.
static struct result *waits_by_place(const struct result *by_stack)
{
	struct result *places = result_create(by_stack->model);
	result_add_column(places, "place", TYPE_TEXT);
	result_add_column(places, "wait_ns", TYPE_DURATION);
	SCOPED(glance) struct glance glance = glance_over(by_stack->model);
	SCOPED(buffer) struct buffer place = {0};
	for (size_t row = 0; row < by_stack->row_count; row++) {
		uint32_t path = sheet_integer(by_stack, row, "stack");
		place.count = 0;
		glance_add_place(&glance, path, &place);
		if (glance_is_join(&glance, path))
			continue;
		result_add(places, place.count ? result_keep(places, place.items, place.count) : (struct value){0});
		result_add(places, sheet_value(by_stack, row, "wait_ns"));
	}
	return places;
}

static bool add_waits(struct overview *overview)
{
	SCOPED(wheres) struct buffer wheres[SIDES] = {0};
	struct comparison_query query = query_of(overview, "switches", "state IN ('sleeping', 'blocked')", wheres);
	SCOPED(comparison) struct comparison comparison = {0};
	matcher_init(&comparison.matcher, query.models[BEFORE], query.models[AFTER]);
	vec_push(&comparison.keys, (struct compared_column){"place", TYPE_TEXT});
	vec_push(&comparison.measures, (struct compared_column){"wait_ns", TYPE_DURATION, AGGREGATE_SUM});
	for (enum side side = BEFORE; side < SIDES; side++) {
		SCOPED(result) struct result *by_stack = NULL;
		struct pivot pivot = {query.from[side], "stack", "sum(wait_ns) as wait_ns"};
		if (!pivot_run(query.models[side], &pivot, &by_stack, overview->err))
			return false;
		SCOPED(result) struct result *places = waits_by_place(by_stack);
		comparison_add(&comparison, side, places);
	}
	if (query.per_second)
		comparison_divide_by_time(&comparison, query.from);
	overview->heading = "waits, by place";
	return add_section(overview, "wait", &comparison, 1);
}

static void begin(struct overview *overview)
{
	static const struct result_column columns[] = {{"section", TYPE_TEXT}, {"name", TYPE_TEXT},
	                                               {"before", TYPE_ANY},   {"after", TYPE_ANY},
	                                               {"change", TYPE_ANY},   {"change_percent", TYPE_PERCENT},
	                                               {"unit", TYPE_TEXT},    {"regressed", TYPE_FLAG}};
	overview->flat = result_create(overview->query.models[AFTER]);
	for (size_t i = 0; i < COUNT_OF(columns) - !overview->threshold.text; i++)
		result_add_column(overview->flat, columns[i].name, columns[i].type);
	for (enum side side = BEFORE; overview->out->format == FORMAT_TEXT && side < SIDES; side++) {
		const char *command = facts_text(&overview->facts[side], "command");
		output_printf(overview->out, INK_STRONG, "%-7s", side == BEFORE ? "Before" : "After");
		output_printf(overview->out, INK_PLAIN, "%s", overview->diff->labels[side]);
		if (command)
			output_printf(overview->out, INK_FAINT, "  %s", command);
		output_end_line(overview->out);
	}
}

bool diff_write_overview(struct diff *diff, struct output *out, struct error *err)
{
	SCOPED(overview) struct overview overview = {diff, diff->query, .out = out, .err = err};
	if (!threshold_parse(diff->threshold, TYPE_DURATION, &overview.threshold, err) ||
	    !diff_narrow_to_subjects(&overview.query, overview.wheres, err) ||
	    !facts_load(diff->query.models[BEFORE], &overview.facts[BEFORE], err) ||
	    !facts_load(diff->query.models[AFTER], &overview.facts[AFTER], err))
		return false;
	begin(&overview);
	bool sampled = has_source(&overview, "samples");
	if (!add_totals(&overview) || (sampled && !add_cpu_section(&overview, "process", "CPU time, by program", 2)) ||
	    (sampled && !add_cpu_section(&overview, "function", "CPU time, by function", 1)) ||
	    (has_source(&overview, "switches") && !add_waits(&overview)))
		return false;
	if (out->format != FORMAT_TEXT)
		sheet_write(&(struct sheet){overview.flat}, out);
	return true;
}
