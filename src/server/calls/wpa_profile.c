// A .wpaProfile as the layouts of panels. The page makes a view of them.
#include <strings.h>

#include "report/wpa/profile.h"
#include "server/calls.h"
#include "server/json.h"

static void add_terms(struct buffer *out, const char *name, const struct wpa_graph *graph, bool keys)
{
	JSON_ARRAY(out, name) {
		for (const struct wpa_shown *shown = graph->shown; shown < graph->shown + graph->shown_count; shown++) {
			if (shown->is_key != keys || (!graph->grouped && shown->column->kind == WPA_COUNT))
				continue;
			json_add_text(out, NULL, shown->term);
			if (shown->column->pid && !shown->aggregate)
				json_add_text(out, NULL, shown->column->pid);
		}
	}
}

// What is graphed is at the right end. Times there make a chart of spans.
static void add_chart(struct buffer *out, const struct wpa_graph *graph)
{
	const struct wpa_shown *last = &graph->shown[graph->shown_count - 1];
	enum column_type type = wpa_column_type(graph->table, last->column);
	const char *kind = !strcasecmp(graph->chart_type, "StackedBars")                      ? "bars"
	                   : *graph->chart_type && strcasecmp(graph->chart_type, "Line") != 0 ? "areas"
	                                                                                      : "lines";
	bool measured = !last->is_key && (column_type_is_quantity(type) || type == TYPE_PERCENT);
	json_add_text(out, "chart", !graph->has_chart ? NULL : type == TYPE_TIME ? "spans" : kind);
	json_add_text(out, "graphed", measured && graph->has_chart ? last->term : NULL);
	json_add_flag(out, "flame", !strcasecmp(graph->chart_type, "Flame"));
}

static void add_graph(struct buffer *out, const struct wpa_graph *graph)
{
	SCOPED(mem) char *title = mem_printf("%s%s%s", graph->table->name, *graph->preset ? ": " : "", graph->preset);
	JSON_OBJECT(out, NULL) {
		json_add_integer(out, "tab", (int64_t)graph->view_index);
		json_add_text(out, "tab_name", graph->view);
		json_add_text(out, "table", graph->table->ours);
		json_add_text(out, "title", title);
		add_terms(out, "group", graph, true);
		add_terms(out, "show", graph, false);
		json_add_text(out, "where", graph->where);
		json_add_text(out, "sort", graph->sort ? graph->sort->term : NULL);
		json_add_flag(out, "descending", graph->descending);
		add_chart(out, graph);
	}
}

static bool read_sent(struct call *call, const char *hex, struct wpa_profile *profile)
{
	SCOPED(buffer) struct buffer bytes = {0};
	SCOPED(xml) struct xml xml = {0};
	const char *name = call_text(call, call->request, "name");
	if (!call_ok(call) || !call_decode_hex(hex, &bytes, call->err) ||
	    !xml_parse(name, buffer_text(&bytes), bytes.count, &xml, call->err))
		return false;
	if (xml_is(xml.root, "Tag"))
		return fail_usage(call->err, "%s holds stack tags: start the viewer with --stacktags", name);
	if (!wpa_profile_read(profile, &xml, call->err))
		return false;
	VEC_FOR(file, &profile->files)
		wpa_profile_note(profile, "%.200s is left out: with --profile, the viewer reads it too", *file);
	return true;
}

bool answer_wpa_profile(struct call *call)
{
	SCOPED(wpa_profile) struct wpa_profile sent = {0};
	const char *hex = call_optional_text(call, call->request, "hex");
	if (!call_ok(call) || (hex && !read_sent(call, hex, &sent)))
		return false;
	const struct wpa_profile *profile = hex || !call->viewer->given_profile ? &sent : call->viewer->given_profile;
	JSON_OBJECT(call->out, NULL) {
		JSON_ARRAY(call->out, "graphs")
			VEC_FOR(graph, &profile->graphs)
				add_graph(call->out, graph);
		JSON_ARRAY(call->out, "notes")
			VEC_FOR(note, &profile->notes)
				json_add_text(call->out, NULL, *note);
	}
	return true;
}
