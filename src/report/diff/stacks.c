// A comparison of stacks: as an outline, a differential flame graph, or folded lines with both values.
#include <inttypes.h>

#include "query/compared_tree.h"
#include "report/diff/diff.h"
#include "report/flame_svg.h"
#include "report/report.h"
#include "report/sheet.h"

enum {
	TREE_ROWS = 40,
	FINEST_ROW_SHARE = 200,
	DEEPEST_INDENT = 40
};

static int compare_amounts(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)right, *(const int64_t *)left);
}

// For each node, the largest change of it or of any below it, so that changes that cancel out still lead somewhere.
static int64_t *find_stirs(const struct compared_tree *tree)
{
	int64_t *stirs = mem_zarray(tree->count, sizeof(*stirs));
	for (size_t id = tree->count; id--;) {
		const struct compared_node *node = &tree->items[id];
		stirs[id] = llabs(node->total[AFTER] - node->total[BEFORE]);
		for (size_t child = id + 1; child < node->end; child = tree->items[child].end)
			stirs[id] = MAX(stirs[id], stirs[child]);
	}
	return stirs;
}

static void add_row(const struct compared_node *node, struct result *result)
{
	struct value before = value_integer(node->total[BEFORE]), after = value_integer(node->total[AFTER]);
	struct value values[] = {
	        value_integer(node->depth),  value_text(node->module),           value_text(node->name), before, after,
	        value_change(before, after), value_change_percent(before, after)};
	for (size_t i = 0; i < COUNT_OF(values); i++)
		result_add(result, values[i]);
}

static void write_tree_rows(const struct comparison *comparison, const struct compared_tree *tree, size_t limit,
                            struct output *out)
{
	enum column_type type = comparison->measures.items->type;
	const struct result_column columns[] = {
	        {"depth", TYPE_NUMBER}, {"module", TYPE_TEXT}, {"function", TYPE_TEXT},         {"before", type},
	        {"after", type},        {"change", type},      {"change_percent", TYPE_PERCENT}};
	SCOPED(result) struct result *result = result_create(comparison->matcher.models[AFTER]);
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		result_add_column(result, columns[i].name, columns[i].type);
	for (size_t id = 0; id < MIN(tree->count, limit); id++)
		add_row(&tree->items[id], result);
	sheet_write(&(struct sheet){result}, out);
}

// An only child stands under its parent, so that deep stacks keep to the left.
static void write_outline(const struct comparison *comparison, const struct compared_tree *tree, size_t limit,
                          struct output *out)
{
	SCOPED(mem) int64_t *stirs = find_stirs(tree);
	SCOPED(mem) int64_t *sorted = mem_copy(stirs, tree->count * sizeof(*stirs));
	qsort(sorted, tree->count, sizeof(*sorted), compare_amounts);
	int64_t least = MAX(sorted[MIN(limit, tree->count) - 1],
	                    limit == SIZE_MAX ? 1 : tree->items->width / FINEST_ROW_SHARE + 1);
	SCOPED(vec) VEC(size_t) indents = {0}; // of the children of the last node at each depth
	vec_push(&indents, 0);
	diff_write_headings(comparison->measures.items->name, out);
	for (size_t id = 0; id < tree->count && !out->write_errno;) {
		const struct compared_node *node = &tree->items[id];
		if (id && stirs[id] < least) {
			id = node->end;
			continue;
		}
		size_t children = 0, indent = indents.items[node->depth];
		for (size_t child = id + 1; child < node->end; child = tree->items[child].end)
			children += stirs[child] >= least;
		vec_extend_to(&indents, (size_t)node->depth + 2);
		indents.items[node->depth + 1] = MIN(indent / 2 * 2 + (children > 1 ? 3 : 0), DEEPEST_INDENT + 1);
		diff_write_figures(comparison->measures.items->type, value_integer(node->total[BEFORE]),
		                   value_integer(node->total[AFTER]), out);
		// An odd indent is that of one among several.
		output_spaces(out, indent % 2 ? indent - 3 : indent);
		output_printf(out, INK_FAINT, "%s", indent % 2 ? "› " : "");
		output_text(out, INK_PLAIN, node->name);
		output_end_line(out);
		id++;
	}
}

static void write_folded(const struct compared_tree *tree, struct output *out)
{
	SCOPED(buffer) struct buffer line = {0};
	SCOPED(vec) VEC(size_t) lengths = {0}; // of the line, by depth
	for (const struct compared_node *node = tree->items + 1; node < tree->items + tree->count; node++) {
		vec_extend_to(&lengths, (size_t)node->depth + 1);
		vec_reserve(&line, 1);
		line.count = lengths.items[node->depth - 1];
		buffer_add(&line, ";", node->depth > 1);
		function_add_label(&line, node->module.text, node->name.text);
		lengths.items[node->depth] = line.count;
		if (!node->self[BEFORE] && !node->self[AFTER])
			continue;
		text_escape(&out->pending, string_in(&line), SYNTAX_TERMINAL);
		buffer_printf(&out->pending, " %" PRId64 " %" PRId64 "\n", node->self[BEFORE], node->self[AFTER]);
		output_drain(out);
	}
}

static void write_flame(const struct diff *diff, const struct comparison *comparison, const struct compared_tree *tree,
                        struct output *out)
{
	SCOPED(vec) VEC(struct flame_box) boxes = {0};
	for (size_t id = 0; id < tree->count;) {
		const struct compared_node *node = &tree->items[id];
		bool is_drawn = !id || node->width >= tree->items->width / FLAME_FINEST_SHARE;
		if (is_drawn)
			vec_push(&boxes,
			         (struct flame_box){node->name, node->module, node->width, node->depth,
			                            .before = node->total[BEFORE], .after = node->total[AFTER]});
		id = is_drawn ? id + 1 : node->end;
	}
	const struct compared_column *measure = comparison->measures.items;
	SCOPED(mem) char *title = mem_printf("Change in %s of %s", measure->name, diff->query.from[AFTER].table);
	SCOPED(mem)
	char *subtitle =
	        mem_printf("Red grew and blue shrank, from %s to %s", diff->labels[BEFORE], diff->labels[AFTER]);
	flame_draw(&(struct flame){title, subtitle, .boxes = boxes.items, .box_count = boxes.count, .compares = true,
	                           .format = measure->type == TYPE_DURATION ? format_duration
	                                     : measure->type == TYPE_BYTES  ? format_size
	                                                                    : format_count},
	           out);
}

bool diff_write_stacks(struct diff *diff, struct comparison *comparison, struct output *out, struct error *err)
{
	size_t limit = limit_rows(diff->limit, out, TREE_ROWS);
	SCOPED(vec) struct compared_tree tree = {0};
	if (out->format == FORMAT_TEXT && diff->form != DIFF_FOLDED)
		tree.finest = diff->form != DIFF_TREE ? FLAME_FINEST_SHARE : limit == SIZE_MAX ? 0 : FINEST_ROW_SHARE;
	if (!compared_tree_build(comparison, &tree, err))
		return false;
	if (out->format != FORMAT_TEXT)
		write_tree_rows(comparison, &tree, limit, out);
	else if (diff->form == DIFF_TREE)
		write_outline(comparison, &tree, limit, out);
	else if (diff->form == DIFF_FOLDED)
		write_folded(&tree, out);
	else
		write_flame(diff, comparison, &tree, out);
	return true;
}
