#include "model/event_kinds.h"
#include "report/call_rows.h"
#include "report/grouped.h"
#include "report/outline.h"
#include "report/sheet.h"

#define TIMES \
	"sum(total_ns) as total_ns, sum(self_ns) as self_ns, count, median(duration_ns) as median_ns, " \
	"p99(duration_ns) as p99_ns, max(duration_ns) as max_ns"
#define SHOWN "total_ns self_ns count median_ns p99_ns max_ns "
#define SOURCES "provider,function,usdt"

static const char *const names[] = {"name", "process", "thread", "time", NULL};
static const struct grouping groupings[] = {
        {"provider, name", TIMES, SHOWN "name provider", IS_SPAN},
        {"process, pid, provider, name", TIMES, SHOWN "name pid process", IS_SPAN},
        {"process, thread, tid, provider, name", TIMES, SHOWN "name tid thread", IS_SPAN},
        {NULL, "time_ns, duration_ns, self_ns, depth, process, tid, provider, name, fields",
         "time_ns duration_ns self_ns depth tid name fields", IS_SPAN},
};

// A node's count takes in the spans below it.
static int64_t own_count(const struct tree *tree, const struct tree_node *node)
{
	const struct tree_node *nodes = tree->nodes.items;
	uint64_t count = node->count;
	for (const struct tree_node *child = node + 1; child < nodes + node->end; child = nodes + child->end)
		count -= child->count;
	return node->function ? (int64_t)count : MISSING;
}

static void add_nodes(struct result *result, const struct tree *tree, const bool *chosen, bool outlined)
{
	SCOPED(outline) struct outline outline = {0};
	for (size_t i = 1; i < tree->nodes.count; i++)
		if (chosen[i])
			vec_push(&outline.depths, tree->nodes.items[i].depth - 1);
	SCOPED(buffer) struct buffer text = {0};
	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];
		if (!chosen[i])
			continue;
		struct string name = node_name(result->model, node);
		text.count = 0;
		if (outlined)
			outline_add_next(&outline, &text);
		buffer_add(&text, name.text, name.length);
		int64_t figures[] = {(int64_t)i,      node->parent ? node->parent : MISSING,
		                     node->depth - 1, node->total,
		                     node->self,      own_count(tree, node)};
		for (size_t j = 0; j < COUNT_OF(figures); j++)
			result_add(result, value_integer(figures[j]));
		result_add(result, value_text(node_module(result->model, node)));
		result_add(result, result_keep(result, buffer_text(&text), text.count));
	}
	result->full_row_count = tree->nodes.count - 1;
}

static bool write_tree(const struct request *request, struct output *out, struct error *err)
{
	static const struct result_column columns[] = {{"id", TYPE_NUMBER},        {"parent_id", TYPE_NUMBER},
	                                               {"depth", TYPE_NUMBER},     {"total_ns", TYPE_DURATION},
	                                               {"self_ns", TYPE_DURATION}, {"count", TYPE_COUNT},
	                                               {"provider", TYPE_TEXT},    {"name", TYPE_TEXT}};
	SCOPED(mem) char *where = request_condition(request, IS_SPAN);
	struct tree_query query = {{"events", request->range, where}, "call_path", "self_ns", "process"};
	SCOPED(tree) struct tree *tree = NULL;
	if (!tree_build(request->model, &query, &tree, err))
		return false;
	if (tree->nodes.count == 1 && out->format == FORMAT_TEXT)
		return grouped_run(request, "events", SOURCES, groupings, out, err);
	SCOPED(mem) bool *chosen = call_rows_choose(tree, limit_rows(request->limit, out, 2 * DEFAULT_TEXT_ROWS), 0);
	SCOPED(result) struct result *result = result_create(request->model);
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		result_add_column(result, columns[i].name, columns[i].type);
	add_nodes(result, tree, chosen, out->format == FORMAT_TEXT);
	sheet_write(&(struct sheet){result, .columns = "total_ns self_ns count name", .plain_headings = true}, out);
	return true;
}

static bool check(const struct request *request, enum format format, struct error *err)
{
	(void)format;
	return request_excludes(request, OPTION_BY, OPTION_TREE, err) &&
	       request_excludes(request, OPTION_SORT, OPTION_TREE, err);
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	return request->options[OPTION_TREE]
	               ? write_tree(request, out, err)
	               : grouped_run(request, "events", SOURCES, &groupings[request->by], out, err);
}

const struct report spans_report = {
        .help = "programs' spans and probed calls: --tree",
        .options = TAKES_GROUPED | TAKES(TREE),
        .groupings = names,
        .check = check,
        .run = run,
};
