// The butterfly report: one HTML page, made from call trees in which each event is a hit.
#include <inttypes.h>
#include <regex.h>

#include "base/search.h"
#include "model/stacks.h"
#include "query/tree.h"
#include "report/action.h"
#include "report/fields.h"

enum {
	DEFAULT_LEAST_HITS = 10
};

// What -event chooses among. The first alone is the default, if the trace has it.
static const struct stack_kind {
	const char *name, *alias, *table, *where, *stack;
} kinds[] = {
        {"SampledProfile", "Sampled Profile", "samples"},
        {"CSwitch", "Thread: CSwitch", "switches"},
        {"ReadyThread", "Thread: ReadyThread", "switches", NULL, "waker_stack"},
        {"SysCallEnter", NULL, "syscalls"},
        {"DiskReadInit", "Disk: Read Init", "disk_io", "op = 'read'"},
        {"DiskWriteInit", "Disk: Write Init", "disk_io", "op = 'write'"},
        {"DiskFlushInit", "Disk: Flush Init", "disk_io", "op = 'flush'"},
        {"FileIo", NULL, "file_io"},
        {"HardFault", NULL, "faults", "hard"},
        {"PageFault", NULL, "faults", "NOT hard"},
        {"VirtualAlloc", NULL, "vm"},
        {"HeapAlloc", "Heap: Alloc", "heap"},
        {"Network", NULL, "network"},
        {"Generic", NULL, "events"},
};

struct hits {
	uint32_t id;                             // of the function, or of the module's name
	uint64_t exclusive, inclusive, multiple; // the last counts each call in a stack
	uint32_t open_until;                     // where the outermost call now being walked ends
	bool shown;
};

struct call {
	uint32_t caller, callee;
	uint64_t hits;
};

struct patterns {
	regex_t *items;
	size_t count, capacity;
};

struct butterfly {
	const struct model *model;
	struct patterns events, processes, symbols;
	uint64_t total;
	struct buffer event_names;
	VEC(struct hits) functions, modules; // by id
	VEC(struct call) calls;
	struct idmap call_by_pair; // the index plus 1
};

static void patterns_cleanup(struct patterns *patterns)
{
	VEC_FOR(pattern, patterns)
		regfree(pattern);
	vec_free(patterns);
}

static void butterfly_cleanup(struct butterfly *butterfly)
{
	patterns_cleanup(&butterfly->events);
	patterns_cleanup(&butterfly->processes);
	patterns_cleanup(&butterfly->symbols);
	buffer_cleanup(&butterfly->event_names);
	vec_free(&butterfly->functions);
	vec_free(&butterfly->modules);
	vec_free(&butterfly->calls);
	idmap_cleanup(&butterfly->call_by_pair);
}

static bool read_patterns(const struct action_request *request, const char *option, struct patterns *patterns,
                          struct error *err)
{
	for (const char *text; (text = action_value(request, option, patterns->count)); patterns->count++) {
		vec_reserve(patterns, 1);
		int code = regcomp(&patterns->items[patterns->count], text, REG_EXTENDED | REG_ICASE | REG_NOSUB);
		if (code) {
			char cause[100];
			regerror(code, &patterns->items[patterns->count], cause, sizeof(cause));
			return fail_usage(err, "-%s takes regular expressions, and '%.100s' is not one: %s", option,
			                  text, cause);
		}
	}
	return true;
}

static bool matches(const struct patterns *patterns, const char *text)
{
	VEC_FOR(pattern, patterns)
		if (text && !regexec(pattern, text, 0, NULL, 0))
			return true;
	return !patterns->count;
}

static bool add_processes(const struct butterfly *butterfly, const char *prefix, struct buffer *where,
                          struct error *err)
{
	const struct model *model = butterfly->model;
	bool found = false;
	buffer_printf(where, " AND %sprocess_key IN (0", prefix);
	VEC_FOR(process, &model->processes) {
		if (process->name && matches(&butterfly->processes, model_text(model, process->name).text)) {
			buffer_printf(where, ",%td", process - model->processes.items);
			found = true;
		}
	}
	buffer_add_char(where, ')');
	return found || fail_usage(err, "no process in this trace matches -process");
}

static bool build_condition(const struct butterfly *butterfly, const struct action_request *request,
                            const struct stack_kind *kind, struct buffer *where, struct error *err)
{
	const char *prefix = kind->stack ? "waker_" : "";
	buffer_printf(where, "%sstack_complete IS NOT NULL AND %s", prefix, kind->where ? kind->where : "1");
	return action_add_ids(request, "pid", prefix, where, err) &&
	       action_add_ids(request, "tid", prefix, where, err) &&
	       (!butterfly->processes.count || add_processes(butterfly, prefix, where, err));
}

static void add_hits(struct hits *hits, uint32_t id, const struct tree_node *node, uint32_t index)
{
	hits->id = id;
	hits->exclusive += node->self;
	hits->multiple += node->count;
	if (index >= hits->open_until) {
		hits->inclusive += node->count;
		hits->open_until = node->end;
	}
}

static void add_tree(struct butterfly *butterfly, const struct tree *tree)
{
	const struct stacks *stacks = butterfly->model->stacks;
	vec_extend_to(&butterfly->functions, stacks->functions.count);
	VEC_FOR(hits, &butterfly->functions)
		hits->open_until = 0;
	VEC_FOR(hits, &butterfly->modules)
		hits->open_until = 0;
	butterfly->total += tree->nodes.items->count;
	for (uint32_t index = 1; index < tree->nodes.count; index++) {
		const struct tree_node *node = &tree->nodes.items[index];
		uint32_t module = stacks->functions.items[node->function].module;
		uint32_t caller = tree->nodes.items[node->parent].function;
		vec_extend_to(&butterfly->modules, module + 1);
		add_hits(&butterfly->functions.items[node->function], node->function, node, index);
		add_hits(&butterfly->modules.items[module], module, node, index);
		if (!caller)
			continue;
		uint32_t *call = idmap_slot(&butterfly->call_by_pair, idmap_pair(caller, node->function));
		if (!*call) {
			vec_push(&butterfly->calls, (struct call){caller, node->function});
			*call = butterfly->calls.count;
		}
		butterfly->calls.items[*call - 1].hits += node->count;
	}
}

static bool gather(struct butterfly *butterfly, const struct action_request *request, struct error *err)
{
	bool only_samples = !butterfly->events.count && request->model->trace->row_counts[EVENT_sample], found = false;
	for (const struct stack_kind *kind = kinds; kind < kinds + (only_samples ? 1 : COUNT_OF(kinds)); kind++) {
		if (!matches(&butterfly->events, kind->name) && !matches(&butterfly->events, kind->alias))
			continue;
		found = true;
		SCOPED(buffer) struct buffer where = {0};
		SCOPED(tree) struct tree *tree = NULL;
		if (!build_condition(butterfly, request, kind, &where, err) ||
		    !tree_build(request->model,
		                &(struct tree_query){{kind->table, request->range, buffer_text(&where)}, kind->stack},
		                &tree, err))
			return false;
		if (tree->nodes.count > 1)
			buffer_printf(&butterfly->event_names, " %s", kind->name);
		add_tree(butterfly, tree);
	}
	return found ||
	       fail_usage(err, "-event matches no kind of event, such as SampledProfile, CSwitch or ReadyThread");
}

static void add_escaped(const struct model *model, uint32_t id, struct buffer *out)
{
	text_escape(out, id ? model_text(model, id) : string_of(UNKNOWN_NAME), SYNTAX_XML);
}

static void add_function(const struct butterfly *butterfly, uint32_t id, struct buffer *out)
{
	const struct function *function = &butterfly->model->stacks->functions.items[id];
	bool linked = butterfly->functions.items[id].shown;
	add_escaped(butterfly->model, function->module, out);
	buffer_add_char(out, '!');
	if (linked)
		buffer_printf(out, "<a href='#S%" PRIu32 "'>", id);
	add_escaped(butterfly->model, function->module ? function->name : 0, out);
	buffer_add_text(out, linked ? "</a>" : "");
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void end_row(uint64_t hits, uint64_t whole, const uint64_t *other, struct output *out)
{
	buffer_printf(&out->pending, "</td><td>%" PRIu64 "</td><td>%.2f%%</td><td>", hits, percent(hits, whole));
	if (other)
		buffer_printf(&out->pending, "%" PRIu64, *other);
	fields_print(out, "</td></tr>");
}

static const struct table_kind {
	const char *id, *title, *name, *first, *second;
} tables[] = {
        {"TblME", "Modules by Exclusive Hits", "module name", "exclusive hits", "inclusive hits"},
        {"TblMI", "Modules by UniInclusive Hits", "module name", "inclusive hits", "exclusive hits"},
        {"TblSE", "Functions by Exclusive Hits", "function name", "exclusive hits", "inclusive hits"},
        {"TblSI", "Functions by UniInclusive Hits", "function name", "inclusive hits", "exclusive hits"},
        {"TblSN", "Functions by Multi-Inclusive Hits with Callers and Callees", "function name", "hits",
         "exclusive hits"},
};

enum {
	MODULES_EXCLUSIVE,
	MODULES_INCLUSIVE,
	FUNCTIONS_EXCLUSIVE,
	FUNCTIONS_INCLUSIVE,
	FUNCTIONS_WITH_CALLS
};

static uint64_t measure(const struct hits *hits, size_t table)
{
	return table == FUNCTIONS_WITH_CALLS ? hits->multiple : table % 2 ? hits->inclusive : hits->exclusive;
}

static int compare_hits(const void *left, const void *right, void *table)
{
	uint64_t a = measure(left, *(size_t *)table), b = measure(right, *(size_t *)table);
	return a != b ? COMPARE(b, a) : COMPARE(((const struct hits *)left)->id, ((const struct hits *)right)->id);
}

// By the function that `caller` holds, the largest first.
static int compare_calls(const void *left, const void *right)
{
	const struct call *a = left, *b = right;
	return a->caller != b->caller ? COMPARE(a->caller, b->caller)
	       : a->hits != b->hits   ? COMPARE(b->hits, a->hits)
	                              : COMPARE(a->callee, b->callee);
}

static void write_calls(const struct butterfly *butterfly, const struct hits *function, const struct call *calls,
                        const char *arrow, struct output *out)
{
	size_t count = butterfly->calls.count;
	for (size_t at = COUNT_BEFORE(count, i, calls[i].caller < function->id);
	     at < count && calls[at].caller == function->id; at++) {
		buffer_printf(&out->pending, "<tr class='pf'><td>%s ", arrow);
		add_function(butterfly, calls[at].callee, &out->pending);
		end_row(calls[at].hits, function->multiple, NULL, out);
	}
}

static void write_table(const struct butterfly *butterfly, size_t table, const struct call *callers, struct output *out)
{
	bool of_modules = table <= MODULES_INCLUSIVE;
	SCOPED(vec) VEC(struct hits) rows = {0};
	VEC_FOR(hits, of_modules ? &butterfly->modules : &butterfly->functions)
		if ((of_modules || hits->shown) && measure(hits, table))
			vec_push(&rows, *hits);
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof(*rows.items), compare_hits, &table);
	const struct table_kind *kind = &tables[table];
	fields_print(
	        out,
	        "<a id='%s'><h2>%s</h2></a>\n<table><thead><tr><th>%s</th><th>%s</th><th>total percent</th><th>%s</th></tr></thead><tbody>",
	        kind->id, kind->title, kind->name, kind->first, kind->second);
	VEC_FOR(hits, &rows) {
		if (table == FUNCTIONS_WITH_CALLS)
			buffer_printf(&out->pending, "<tr class='ff' id='S%" PRIu32 "'><td>", hits->id);
		else
			buffer_add_text(&out->pending, "<tr><td>");
		if (of_modules)
			add_escaped(butterfly->model, hits->id, &out->pending);
		else
			add_function(butterfly, hits->id, &out->pending);
		bool by_exclusive = table == MODULES_EXCLUSIVE || table == FUNCTIONS_EXCLUSIVE;
		end_row(measure(hits, table), butterfly->total, by_exclusive ? &hits->inclusive : &hits->exclusive,
		        out);
		if (table != FUNCTIONS_WITH_CALLS)
			continue;
		write_calls(butterfly, hits, callers, "&lt;--", out);
		buffer_add_text(&out->pending, "<tr class='pf'><td>***itself***");
		end_row(hits->exclusive, hits->multiple, NULL, out);
		write_calls(butterfly, hits, butterfly->calls.items, "--&gt;", out);
	}
	fields_print(out, "</tbody></table>");
}

static const char head[] =
        "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'/><title>Stack report</title>\n"
        "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'\"/>\n"
        "<style>:root{color-scheme:light dark}body{font:14px system-ui,sans-serif;margin:2em}"
        "table{border-collapse:collapse}td,th{padding:2px 12px;text-align:right;font-variant-numeric:tabular-nums}"
        "td:first-child,th:first-child{text-align:left;overflow-wrap:anywhere}th{border-bottom:1px solid}"
        "a{text-decoration:none}.ff{background:#8883;font-weight:600}.pf td:first-child{padding-left:2.5em}"
        "tr:target{background:#fc06}</style></head><body>\n<h1>Stack report</h1>\n";

static void write_page(struct butterfly *butterfly, int64_t least_hits, struct output *out)
{
	const struct model *model = butterfly->model;
	VEC_FOR(hits, &butterfly->functions)
		hits->shown = hits->inclusive >= (uint64_t)MAX(least_hits, 1) &&
		              matches(&butterfly->symbols,
		                      model_text(model, model->stacks->functions.items[hits->id].label).text);
	SCOPED(vec) VEC(struct call) callers = {0};
	VEC_FOR(call, &butterfly->calls)
		vec_push(&callers, (struct call){call->callee, call->caller, call->hits});
	vec_sort(&callers, compare_calls);
	vec_sort(&butterfly->calls, compare_calls);

	buffer_add_text(&out->pending, head);
	fields_print(
	        out,
	        "<p>%" PRIu64 " stacks of:%s. Functions that are in fewer than %" PRId64 " are left out.</p>\n<ul>",
	        butterfly->total, butterfly->total ? buffer_text(&butterfly->event_names) : " nothing", least_hits);
	// A link must not spell a heading, since scripts find the tables by those.
	static const char *const links[] = {"Modules, own", "Modules, total", "Functions, own", "Functions, total",
	                                    "Butterfly"};
	for (size_t table = 0; table < COUNT_OF(tables); table++)
		fields_print(out, "<li><a href='#%s'>%s</a></li>", tables[table].id, links[table]);
	fields_print(out, "</ul>");
	for (size_t table = 0; table < COUNT_OF(tables); table++)
		write_table(butterfly, table, callers.items, out);
	fields_print(out, "</body></html>");
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	SCOPED(butterfly) struct butterfly butterfly = {request->model};
	int64_t least_hits = DEFAULT_LEAST_HITS;
	if (!action_integer(request, "butterfly", 0, &least_hits, err) ||
	    !read_patterns(request, "event", &butterfly.events, err) ||
	    !read_patterns(request, "process", &butterfly.processes, err) ||
	    !read_patterns(request, "symbol", &butterfly.symbols, err) || !stacks_load(request->model, err) ||
	    !gather(&butterfly, request, err))
		return false;
	if (!butterfly.total)
		request->warn("no stacks were chosen: -stackwalk records them");
	write_page(&butterfly, least_hits, out);
	return true;
}

static const struct action_option options[] = {
        ACTION_RANGE,
        {"butterfly", "[HITS]", "only functions that are in this many stacks (10)"},
        {"pid", "PID...", "only these processes"},
        {"tid", "TID...", "only these threads"},
        {"process", "REGEX...", "only programs whose name matches"},
        {"symbol", "REGEX...", "only the functions that match"},
        {"event", "REGEX...", "kinds of event, such as CSwitch; samples unless told"},
        {"export", "[FORMAT]"},
        {0},
};

const struct action stack_action = {"stack", "functions with their callers and callees, as HTML", options, .run = run};
