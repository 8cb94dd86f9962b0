// What the trace is, what it holds, and what it lacks.

#include "model/plain_weights.h"
#include "query/order.h"
#include "query/pivot.h"
#include "query/timeline.h"
#include "report/facts.h"
#include "report/sheet.h"
#include "server/calls.h"
#include "server/json.h"

enum {
	MOST_LISTED = 1000
};

bool answer_status(struct call *call)
{
	static const char *const states[] = {
	        [VIEWER_LOADING] = "loading", [VIEWER_READY] = "ready", [VIEWER_FAILED] = "failed"};
	struct viewer_status status = viewer_status(call->viewer);
	JSON_OBJECT(call->out, NULL) {
		json_add_text(call->out, "state", states[status.state]);
		json_add_text(call->out, "file", call->viewer->path);
		json_add_text(call->out, "message", status.message.text);
		json_add_value(call->out, "progress", NULL, value_real(status.progress));
	}
	return true;
}

// A declaration's list of columns or terms.
static void add_list(struct buffer *out, const char *name, const char *list)
{
	SCOPED(mem) char *copy = mem_strdup(list ? list : "");
	JSON_ARRAY(out, name)
		for (char *rest = copy, *item; (item = strtok_r(rest, ", ", &rest));)
			json_add_text(out, NULL, item);
}

static void add_preset(struct buffer *out, const struct preset_decl *preset)
{
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "title", preset->title);
		add_list(out, "group", preset->group);
		add_list(out, "show", preset->show);
		json_add_text(out, "graphed", preset->graphed);
		json_add_text(out, "where", preset->where);
	}
}

static void add_graph(struct buffer *out, const struct graph_decl *graph)
{
	static const char *const kinds[] = {
	        [GRAPH_LINES] = "lines", [GRAPH_AREAS] = "areas",     [GRAPH_BARS] = "bars",
	        [GRAPH_SPANS] = "spans", [GRAPH_SCATTER] = "scatter", [GRAPH_LENGTHS] = "lengths"};
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "name", graph->name);
		json_add_text(out, "title", graph->title);
		json_add_text(out, "kind", kinds[graph->kind]);
		add_list(out, "group", graph->group);
		json_add_text(out, "measure", graph->measure);
		json_add_text(out, "where", graph->where);
		JSON_ARRAY(out, "states")
			for (unsigned state = 0; state < MOST_STATES && graph->states[state].name; state++)
				json_add_text(out, NULL, graph->states[state].name);
		json_add_integer(out, "preset", graph->preset);
	}
}

static void add_column(struct buffer *out, const struct model *model, const struct column *loaded)
{
	const struct column_decl *column = loaded->decl;
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "name", column->name);
		json_add_text(out, "type", column_type_name(shown_type(model, column->type)));
		json_add_text(out, "about", column->about);
		json_add_flag(out, "field", loaded->own.form);
	}
}

static bool is_offered(struct model *model, const struct table *table, const struct graph_decl *graph)
{
	if (!graph->if_any || !table->row_count)
		return !graph->if_any;
	SCOPED(rows) struct rows rows = {0};
	struct selection selection = {table->decl->name, .where = graph->where};
	return !select_rows(model, table->decl, &selection, 0, &rows, &(struct error){0}) || rows.count;
}

static bool is_timeless(const struct model *model)
{
	return !model->end_ns && has_plain_weights(model);
}

static void add_table(struct buffer *out, struct model *model, const struct table *table)
{
	const struct table_decl *decl = table->decl;
	bool timeless = is_timeless(model);
	int time_column = timeless ? -1 : table_time_column(decl);
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "name", decl->name);
		json_add_text(out, "title", timeless && !strcmp(decl->name, "samples") ? "Stacks" : decl->title);
		json_add_text(out, "about", decl->about);
		json_add_value(
		        out, "row_count", NULL,
		        value_integer(timeless || strcmp(decl->name, LATE_TABLE) != 0 ? table->row_count : MISSING));
		json_add_text(out, "time_column", time_column < 0 ? NULL : decl->columns[time_column].name);
		JSON_ARRAY(out, "columns")
			for (size_t i = 0; i < decl->column_count; i++)
				add_column(out, model, &table->columns[i]);
		add_list(out, "listed", decl->view.listed);
		json_add_flag(out, "lasts", decl->span.end || decl->span.length);
		json_add_text(out, "weight", decl->view.weight);
		JSON_ARRAY(out, "presets")
			for (size_t i = 0; i < decl->preset_count; i++)
				add_preset(out, &decl->presets[i]);
		JSON_ARRAY(out, "graphs")
			for (size_t i = 0; i < decl->graph_count; i++)
				if (!timeless && is_offered(model, table, &decl->graphs[i]))
					add_graph(out, &decl->graphs[i]);
	}
}

bool answer_catalogue(struct call *call)
{
	struct buffer *out = call->out;
	struct range bounds = model_bounds(call->model);
	JSON_OBJECT(out, NULL) {
		JSON_OBJECT(out, "range") {
			json_add_integer(out, "from_ns", bounds.from_ns);
			json_add_integer(out, "to_ns", bounds.to_ns);
		}
		json_add_flag(out, "partial", bounds.from_ns > 0 || bounds.to_ns <= call->model->end_ns);
		json_add_text(out, "before", call->viewer->before ? call->viewer->before->path : NULL);
		json_add_flag(out, "timeless", is_timeless(call->model));
		JSON_ARRAY(out, "tables")
			VEC_FOR(table, &call->model->tables)
				add_table(out, call->model, *table);
	}
	return true;
}

static void add_warning(void *out, const char *sentence)
{
	json_add_text(out, NULL, sentence);
}

static void add_missing_symbols(struct buffer *out, const struct result *modules, const struct result *samples)
{
	SCOPED(idmap) struct idmap counts = {0};
	for (size_t row = 0; row < samples->row_count; row++)
		*idmap_slot(&counts, (uintptr_t)sheet_text(samples, row, "module").text) =
		        sheet_integer(samples, row, "count");
	SCOPED(mem) uint32_t *rows = order_identity(modules->row_count);
	SCOPED(mem) uint32_t *sample_counts = mem_zarray(modules->row_count, sizeof(*sample_counts));
	for (size_t row = 0; row < modules->row_count; row++)
		sample_counts[row] = idmap_get(&counts, (uintptr_t)sheet_text(modules, row, "module").text);
	uint32_t count = order_by_counts(sample_counts, rows, modules->row_count, MOST_LISTED);
	JSON_ARRAY(out, "missing_symbols") {
		for (uint32_t i = 0; i < count; i++) {
			JSON_OBJECT(out, NULL) {
				json_add_members(out, modules, rows[i]);
				json_add_integer(out, "samples", sample_counts[rows[i]]);
			}
		}
	}
}

bool answer_information(struct call *call)
{
	struct model *model = call->model;
	struct range range = model->options.range;
	struct pivot nameless = {{"modules", range, "symbols IN ('none', 'exports') AND module != '[vdso]'"},
	                         "module, path, build_id, symbols",
	                         "module"};
	SCOPED(facts) struct facts facts = {0};
	SCOPED(result) struct result *losses = NULL, *modules = NULL, *samples = NULL;
	if (!facts_load(model, &facts, call->err) ||
	    !pivot_run(model, &(struct pivot){{"lost", range}, .limit = MOST_LISTED}, &losses, call->err) ||
	    !pivot_run(model, &nameless, &modules, call->err) ||
	    !pivot_run(model, &(struct pivot){{"samples", range}, "module", "count"}, &samples, call->err))
		return false;
	struct buffer *out = call->out;
	bool done = false;
	JSON_OBJECT(out, NULL) {
		JSON_ARRAY(out, "facts")
			for (size_t row = 0; row < facts.rows->row_count; row++)
				JSON_OBJECT(out, NULL)
					json_add_members(out, facts.rows, row);
		JSON_ARRAY(out, "warnings") {
			VEC_FOR(warning, &call->viewer->warnings)
				add_warning(out, *warning);
			done = facts_warn(model, add_warning, out, call->err);
		}
		json_add_sheet(out, "losses", losses);
		add_missing_symbols(out, modules, samples);
	}
	return done;
}
