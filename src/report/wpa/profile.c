#include "report/wpa/profile.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "report/wpa/query.h"

enum {
	MOST_GRAPHS = 500,
	MOST_SHOWN = 60,
	MOST_NOTES = 100,
	MOST_FILES = 100,
	LONGEST_NOTE_BYTES = 900
};

void wpa_profile_cleanup(struct wpa_profile *profile)
{
	vec_free(&profile->graphs);
	vec_free(&profile->files);
	vec_free(&profile->notes);
	arena_cleanup(&profile->arena);
}

static const char *keep(struct wpa_profile *profile, const char *text)
{
	return text ? arena_text(&profile->arena, text, strlen(text)) : "";
}

void wpa_profile_note(struct wpa_profile *profile, const char *format, ...)
{
	char text[LONGEST_NOTE_BYTES];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	VEC_FOR(note, &profile->notes)
		if (!strcmp(*note, text))
			return;
	if (profile->notes.count <= MOST_NOTES)
		vec_push(&profile->notes, keep(profile, profile->notes.count < MOST_NOTES ? text : "more is left out"));
}

static bool attribute_is(const struct xml_element *element, const char *name, const char *value)
{
	const char *text = xml_attribute(element, name);
	return text && !strcasecmp(text, value);
}

static bool is_true(const struct xml_element *element, const char *name)
{
	return attribute_is(element, name, "true") || attribute_is(element, name, "1");
}

static long integer_attribute(const struct xml_element *element, const char *name)
{
	const char *text = xml_attribute(element, name);
	return text ? strtol(text, NULL, 10) : 0;
}

// False if we have no such aggregate of the column.
static bool choose_aggregate(const struct xml_element *element, enum column_type type, const char **aggregate_out)
{
	static const char *const modes[][2] = {
	        {"UniqueCount", "distinct"}, {"Count", "count"}, {"Min", "min"}, {"Max", "max"}, {"Sum", "sum"},
	        {"Average", "avg"},          {"Peak", "peak"}};
	for (size_t i = 0; i < COUNT_OF(modes); i++) {
		if (attribute_is(element, "AggregationMode", modes[i][0])) {
			*aggregate_out = modes[i][1];
			return i < 2 || (i < 4 ? column_type_is_integer(type) : column_type_is_quantity(type));
		}
	}
	return !xml_attribute(element, "AggregationMode") || attribute_is(element, "AggregationMode", "None");
}

static const char *choose_unit(const struct xml_element *element, const char *usual)
{
	static const char *const formats[][2] = {{"nN", "ns"}, {"uN", "us"}, {"mN", "ms"}, {"sN", "s"},
	                                         {"B", "B"},   {"KB", "KB"}, {"MB", "MB"}, {"GB", "GB"}};
	for (size_t i = 0; usual && i < COUNT_OF(formats); i++)
		if (attribute_is(element, "CellFormat", formats[i][0]) &&
		    !strchr(usual, 'B') == !strchr(formats[i][1], 'B'))
			return formats[i][1];
	return usual;
}

// A stack's tag is a mode of the stack's column.
static const struct wpa_column *find_column(const struct wpa_table *table, const struct xml_element *element,
                                            const char **name)
{
	const struct wpa_column *column = wpa_column_find(table, *name);
	if (!column || !attribute_is(xml_child(element, "StackOptionsParameter"), "Mode", "StackTag") ||
	    wpa_column_type(table, column) != TYPE_STACK)
		return column;
	SCOPED(mem) char *ours = mem_printf("%s" STACK_TAG_SUFFIX, column->ours);
	for (column = table->columns; column->names; column++) {
		if (!strcmp(column->ours, ours)) {
			*name = column->names;
			return column;
		}
	}
	return NULL;
}

// Of a graph whose columns are being read.
struct reading {
	struct wpa_profile *profile;
	struct wpa_graph graph;
	struct wpa_shown *shown;
	struct buffer left_out;
	long sort_priority;
};

static void reading_cleanup(struct reading *reading)
{
	buffer_cleanup(&reading->left_out);
}

static void leave_out(struct reading *reading, const char *name, const char *detail)
{
	if (reading->left_out.count < LONGEST_NOTE_BYTES)
		buffer_printf(&reading->left_out, "%s%.100s%s%.20s%s", reading->left_out.count ? ", " : "", name,
		              detail ? " (" : "", detail ? detail : "", detail ? ")" : "");
}

// A column left of the gold bar groups, unless it is one that only adds up.
static bool choose_term(struct reading *reading, const struct xml_element *element, bool left_of_bar,
                        struct wpa_shown *shown)
{
	const struct wpa_column *column = shown->column;
	enum column_type type = wpa_column_type(reading->graph.table, column);
	shown->term = column->ours;
	if (column->kind == WPA_COUNT || column->kind == WPA_PERCENT)
		return !attribute_is(element, "AggregationMode", "Peak");
	bool possible = choose_aggregate(element, type, &shown->aggregate);
	const struct wpa_graph *graph = &reading->graph;
	shown->is_key = left_of_bar && !(shown->aggregate && column_type_is_quantity(type)) &&
	                (!graph->shown_count || graph->shown[graph->shown_count - 1].is_key);
	if (shown->is_key || !graph->grouped) {
		shown->aggregate = NULL;
		return true;
	}
	if (shown->aggregate) {
		bool counts = !strcmp(shown->aggregate, "count") || !strcmp(shown->aggregate, "distinct");
		SCOPED(mem)
		char *term = mem_printf("%s(%s)", shown->aggregate, counts && column->pid ? column->pid : column->ours);
		shown->term = keep(reading->profile, term);
		shown->unit = counts ? NULL : shown->unit;
	}
	return possible;
}

static void read_column(struct reading *reading, const struct xml_element *element, bool left_of_bar)
{
	struct wpa_graph *graph = &reading->graph;
	const char *name = xml_attribute(element, "Name");
	name = name ? name : "a column without a name";
	const struct wpa_column *column = find_column(graph->table, element, &name);
	if (!column || column->kind == WPA_CONDITION || graph->shown_count == MOST_SHOWN) {
		leave_out(reading, name, NULL);
		return;
	}
	struct wpa_shown shown = {column, keep(reading->profile, name),
	                          .unit = choose_unit(element, wpa_column_unit(graph->table, column))};
	if (!choose_term(reading, element, left_of_bar, &shown)) {
		leave_out(reading, name, xml_attribute(element, "AggregationMode"));
		return;
	}
	if (attribute_is(xml_child(element, "StackOptionsParameter"), "Mode", "FrameTags"))
		leave_out(reading, "Frame Tags", "shown as frames");
	graph->grouped |= shown.is_key;
	reading->shown[graph->shown_count++] = shown;
	long priority = integer_attribute(element, "SortPriority");
	bool descending = attribute_is(element, "SortOrder", "Descending");
	if ((descending || attribute_is(element, "SortOrder", "Ascending")) &&
	    (!graph->sort || priority < reading->sort_priority)) {
		graph->sort = &reading->shown[graph->shown_count - 1];
		graph->descending = descending;
		reading->sort_priority = priority;
	}
}

static void read_filter(struct wpa_profile *profile, const struct xml_element *preset, struct wpa_graph *graph)
{
	const char *query = xml_attribute(preset, "InitialFilterQuery"), *always = graph->table->where;
	graph->where = always;
	if (!query || !*query)
		return;
	SCOPED(buffer) struct buffer sql = {0};
	buffer_printf(&sql, "%s%s%s(", always ? always : "", always ? " AND " : "",
	              is_true(preset, "InitialFilterShouldKeep") ? "" : "NOT ");
	struct error cause;
	if (!wpa_query_to_sql(graph->table, query, &sql, &cause)) {
		wpa_profile_note(profile, "%s '%.100s' lacks its filter: %s", graph->table->name, graph->preset,
		                 cause.text);
		return;
	}
	buffer_add_char(&sql, ')');
	graph->where = keep(profile, buffer_text(&sql));
}

static const struct xml_element *find_preset(const struct xml_element *graph)
{
	const struct xml_element *preset = xml_child(graph, "Preset");
	return preset ? preset : xml_child(graph, "HdvViewModelPreset");
}

// `graph` has its view filled in.
static void read_graph(struct wpa_profile *profile, const struct xml_element *element, struct wpa_graph graph)
{
	const struct xml_element *preset = find_preset(element);
	const char *guid = xml_attribute(element, "Guid");
	graph.table = wpa_table_find(guid);
	graph.preset = keep(profile, xml_attribute(preset, "Name"));
	if (!graph.table || !graph.table->ours) {
		wpa_profile_note(profile, "the table %.100s ('%.100s') is left out: there is none like it here",
		                 graph.table ? graph.table->name
		                 : guid      ? guid
		                             : "without a Guid",
		                 graph.preset);
		return;
	}
	graph.has_chart = !attribute_is(element, "LayoutStyle", "DataTable");
	graph.chart_type = keep(profile, xml_attribute(preset, "GraphChartType"));
	read_filter(profile, preset, &graph);
	SCOPED(reading)
	struct reading reading = {profile, graph, arena_alloc(&profile->arena, MOST_SHOWN * sizeof(struct wpa_shown))};
	reading.graph.shown = reading.shown;
	long key_count = integer_attribute(preset, "KeyColumnCount"), index = 0;
	XML_FOR(column, xml_child(preset, "Columns"), NULL) {
		if (is_true(column, "IsVisible"))
			read_column(&reading, column, index < key_count);
		index++;
	}
	if (reading.left_out.count)
		wpa_profile_note(profile, "%s '%.100s' lacks %s", graph.table->name, graph.preset,
		                 buffer_text(&reading.left_out));
	if (reading.graph.shown_count)
		vec_push(&profile->graphs, reading.graph);
	else
		wpa_profile_note(profile, "%s '%.100s' is left out: it shows no column that we have", graph.table->name,
		                 graph.preset);
}

static void read_reference(struct wpa_profile *profile, const struct xml_element *element)
{
	const char *name = xml_attribute(element, "FileName");
	for (const char *slash; name && (slash = strpbrk(name, "/\\"));)
		name = slash + 1;
	if (name && *name && profile->files.count < MOST_FILES)
		vec_push(&profile->files, keep(profile, name));
}

// Releases of WPA differ in what they wrap these elements in. `current` has the view that they are in.
static void read_elements(struct wpa_profile *profile, const struct xml_element *parent, struct wpa_graph *current,
                          size_t *graph_count)
{
	XML_FOR(element, parent, NULL) {
		if (xml_is(element, "View")) {
			current->view = keep(profile, xml_attribute(element, "Title"));
			current->view_index++;
		}
		if (xml_is(element, "Graph") && ++*graph_count <= MOST_GRAPHS)
			read_graph(profile, element, *current);
		else if (xml_is(element, "FileReference"))
			read_reference(profile, element);
		else if (xml_is(element, "ModifiedGraphs") && element->first_child)
			wpa_profile_note(profile,
			                 "ModifiedGraphs is left out: only the presets that a view shows are read");
		else
			read_elements(profile, element, current, graph_count);
	}
}

bool wpa_profile_read(struct wpa_profile *profile, const struct xml *xml, struct error *err)
{
	if (!xml_is(xml->root, "WpaProfileContainer") && !xml_is(xml->root, "WpaProfile"))
		return fail_usage(err, "%s is not a .wpaProfile: it starts with <%.100s>", xml->origin,
		                  xml->root->name);
	size_t graph_count = 0;
	read_elements(profile, xml->root, &(struct wpa_graph){.view = ""}, &graph_count);
	return graph_count <= MOST_GRAPHS || fail_usage(err, "%s has over %d graphs", xml->origin, MOST_GRAPHS);
}
