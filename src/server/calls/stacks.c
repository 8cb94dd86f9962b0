// Flame graphs, and a function's source lines.
#include <stdio.h>

#include "model/plain_weights.h"
#include "query/flame.h"
#include "query/lines.h"
#include "report/cell.h"
#include "report/glance.h"
#include "server/calls.h"
#include "server/choice.h"
#include "server/json.h"
#include "server/source_file.h"

enum {
	USUAL_FINEST = 4000,
	FINEST = 50000,
	CONTEXT_LINES = 8,
	MOST_TEXT_LINES = 20000,
	MOST_TEXT_FILES = 8
};

static bool check_stack(struct call *call, const struct table_decl *decl, unsigned column)
{
	return call_ok(call) &&
	       (decl->columns[column].type == TYPE_STACK ||
	        fail_usage(call->err, "the column %s does not hold stacks", decl->columns[column].name));
}

// -1 counts events.
static int call_weight(struct call *call, const struct table_decl *decl)
{
	if (!call_member(call->request, "weight"))
		return -1;
	unsigned column = call_column(call, decl, call->request, "weight");
	if (call_ok(call) && !column_type_is_quantity(decl->columns[column].type))
		call->failed = !fail_usage(call->err, "the column %s cannot be added up", decl->columns[column].name);
	return (int)column;
}

struct box {
	const struct tree_node *node;
	uint32_t label;
};

struct flame_writer {
	const struct rows *rows;
	struct level level;
	int weight, group; // columns, or -1
	uint32_t finest;
	VEC(struct box) boxes;
	VEC(const struct tree_node *) labels; // a node that has each
	struct idmap label_numbers;
};

static void flame_writer_cleanup(struct flame_writer *writer)
{
	vec_free(&writer->boxes);
	vec_free(&writer->labels);
	idmap_cleanup(&writer->label_numbers);
}

static void number_labels(struct flame_writer *writer, const struct tree *tree)
{
	VEC_FOR(node, &tree->nodes) {
		uint32_t *number =
		        idmap_slot(&writer->label_numbers,
		                   idmap_pair(node->function ? 0 : node - tree->nodes.items, node->function));
		if (!*number) {
			vec_push(&writer->labels, node);
			*number = writer->labels.count;
		}
		vec_push(&writer->boxes, (struct box){node, *number - 1});
	}
}

static uint32_t first_frame_depth(const struct flame_writer *writer)
{
	return 1 + (writer->group >= 0);
}

static struct step node_step(const struct flame_writer *writer, const struct tree_node *node, bool first)
{
	if (node->function)
		return level_step(&writer->level, node->function, first);
	if (node->depth >= first_frame_depth(writer) || !node->depth)
		return (struct step){STEP_END, writer->level.column};
	struct value label = node->label;
	int64_t raw = label.kind == VALUE_TEXT ? strings_find(&writer->rows->model->strings, label.text, label.length)
	                                       : label.integer;
	return (struct step){STEP_VALUE, writer->group, label.kind ? raw : MISSING};
}

static void add_labels(struct buffer *out, const struct flame_writer *writer)
{
	const struct model *model = writer->rows->model;
	SCOPED(buffer) struct buffer text = {0};
	JSON_ARRAY(out, "labels") {
		VEC_FOR(node, &writer->labels) {
			text.count = 0;
			if ((*node)->label.kind == VALUE_TEXT)
				buffer_add(&text, (*node)->label.text, (*node)->label.length);
			else if ((*node)->label.kind)
				cell_add_exact(&text, model, (*node)->label, SYNTAX_TERMINAL);
			else
				buffer_add_text(&text, (*node)->depth ? "[unknown]" : "all");
			json_add_text(out, NULL, buffer_text(&text));
		}
	}
	SCOPED(glance) struct glance glance = glance_over(model);
	JSON_ARRAY(out, "kinds") {
		VEC_FOR(node, &writer->labels) {
			bool kernel = (*node)->function && glance_owner(&glance, (*node)->function) == OWNER_KERNEL;
			json_add_text(out, NULL, kernel ? "kernel" : (*node)->function ? "user" : "group");
		}
	}
}

static void add_steps(struct buffer *out, const struct flame_writer *writer)
{
	JSON_ARRAY(out, "steps")
		VEC_FOR(node, &writer->labels)
			json_add_step(out, NULL, writer->rows, node_step(writer, *node, false));
	JSON_OBJECT(out, "top_steps") {
		VEC_FOR(box, &writer->boxes) {
			if (!box->node->depth || box->node->depth > first_frame_depth(writer))
				continue;
			char name[24];
			snprintf(name, sizeof(name), "%td", box - writer->boxes.items);
			json_add_step(out, name, writer->rows, node_step(writer, box->node, true));
		}
	}
}

// Also of the stacks that are too narrow to draw.
static int64_t weigh_matches(const struct flame_writer *writer, const char *text)
{
	SCOPED(search) struct search search;
	search_init(&search, writer->rows->model, text);
	SCOPED(rows) struct rows rows = rows_copy(writer->rows);
	narrow_to_matches(&rows, &search, column_bit(writer->level.column));
	SCOPED(grouping) struct grouping all;
	grouping_init(&all, &rows, 0);
	struct aggregate sum = {writer->weight < 0 ? AGGREGATE_ROWS : AGGREGATE_SUM, MAX(writer->weight, 0)};
	SCOPED(summary) struct summary *summary = summary_create(&all, &sum, 1);
	return MAX(summary_raw(summary, &sum, 0), 0);
}

static void release_tree(void *tree)
{
	tree_free(tree);
}

static bool make_tree(void *context, struct cached *made_out, struct error *err)
{
	const struct flame_writer *writer = context;
	struct flame_query query = {writer->level.column, writer->weight, writer->group,
	                            writer->level.shape == TREE_INVERTED, writer->finest};
	struct tree *tree;
	if (!flame_build(writer->rows, query, &tree, err))
		return false;
	*made_out = (struct cached){tree, tree->nodes.count * sizeof(struct tree_node), release_tree};
	return true;
}

bool answer_flame(struct call *call)
{
	yajl_val request = call->request;
	struct choice choice = call_selection(call, request, "from");
	SCOPED(flame_writer) struct flame_writer writer = {0};
	writer.level = call_level(call, choice.decl, call_object(call, request, "stack"));
	writer.weight = call_weight(call, choice.decl);
	writer.group = call_member(request, "group") ? (int)call_column(call, choice.decl, request, "group") : -1;
	writer.finest = call_integer(call, request, "finest", USUAL_FINEST, 1, FINEST);
	const char *search = call_optional_text(call, request, "search");
	SCOPED(cache_entry) struct cache_entry *rows = NULL, *held = NULL;
	if (!check_stack(call, choice.decl, writer.level.column) || !choice_hold(&choice, (struct steps){0}, &rows))
		return false;
	if (writer.level.shape > TREE_INVERTED)
		return fail_usage(call->err, "a flame graph's shape is down or inverted");
	writer.rows = cache_value(rows);
	SCOPED(buffer) struct buffer key = {0};
	choice_add_key(&choice, "flame", &key);
	buffer_printf(&key, "%u %u %u %d %d", writer.level.column, writer.level.shape, writer.finest, writer.weight,
	              writer.group);
	if (!cache_hold(call->viewer->tables, &key, make_tree, &writer, &held, call->err))
		return false;

	const struct tree *tree = cache_value(held);
	number_labels(&writer, tree);
	struct buffer *out = call->out;
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "type", column_type_name(tree->weight_type));
		add_labels(out, &writer);
		add_steps(out, &writer);
		JSON_OBJECT(out, "boxes") {
			JSON_ADD_EACH(out, "label", box, &writer.boxes, box->label);
			JSON_ADD_EACH(out, "depth", box, &writer.boxes, box->node->depth);
			JSON_ADD_EACH(out, "total", box, &writer.boxes, box->node->total);
			JSON_ADD_EACH(out, "self", box, &writer.boxes, box->node->self);
		}
		json_add_integer(out, "matched", search && *search ? weigh_matches(&writer, search) : 0);
	}
	return true;
}

// Cuts the text at the ends of its lines.
static void add_text_lines(struct buffer *out, char *text, int64_t first, int64_t last)
{
	JSON_ARRAY(out, "text") {
		for (int64_t number = 1; text && *text && number <= last; number++) {
			char *line = strsep(&text, "\n");
			if (number >= first)
				json_add_text(out, NULL, strsep(&line, "\r"));
		}
	}
}

static void add_text(struct call *call, const struct source_line *first, const struct source_line *last, bool wanted)
{
	const struct model *model = call->model;
	const char *path = model_text(model, first->file).text;
	first += !first->line && first < last;
	int64_t first_line = MAX((int64_t)first->line - CONTEXT_LINES, 1);
	json_add_integer(call->out, "first_line", first_line);
	SCOPED(buffer) struct buffer text = {0};
	struct error why;
	bool read = (path || fail(&why, "this code has no line numbers: build it with -g, or use --symbols")) &&
	            (wanted || fail(&why, "only the first %d files are shown", MOST_TEXT_FILES)) &&
	            source_file_read(model, stacks_frame(model, first->frame), path, call->viewer->source_folder, &text,
	                             &why);
	if (read)
		add_text_lines(call->out, buffer_text(&text), first_line,
		               MIN((int64_t)last->line + CONTEXT_LINES, first_line + MOST_TEXT_LINES));
	else
		json_add_text(call->out, "text", NULL);
	json_add_text(call->out, "why_no_text", read ? NULL : why.text);
}

static void add_line(struct buffer *out, const struct source_line *line)
{
	JSON_OBJECT(out, NULL) {
		json_add_integer(out, "line", line->line ? (int64_t)line->line : MISSING);
		json_add_integer(out, "self", line->self);
		json_add_integer(out, "total", line->total);
		json_add_integer(out, "count", (int64_t)line->count);
	}
}

static void add_files(struct call *call, const struct source_lines *lines)
{
	struct buffer *out = call->out;
	for (size_t first = 0, end = 0, file_count = 0; first < lines->count; first = end) {
		uint32_t file = lines->items[first].file;
		JSON_OBJECT(out, NULL) {
			json_add_text(out, "file", model_text(call->model, file).text);
			JSON_ARRAY(out, "lines")
				for (; end < lines->count && lines->items[end].file == file; end++)
					add_line(out, &lines->items[end]);
			add_text(call, &lines->items[first], &lines->items[end - 1], file_count++ < MOST_TEXT_FILES);
		}
	}
}

bool answer_source(struct call *call)
{
	struct choice choice = call_selection(call, call->request, "from");
	unsigned stack = call_column(call, choice.decl, call->request, "stack");
	int weight = call_weight(call, choice.decl);
	uint32_t function = function_by_label(call->model, call_text(call, call->request, "function"));
	SCOPED(cache_entry) struct cache_entry *rows = NULL;
	if (!check_stack(call, choice.decl, stack) || !choice_hold(&choice, (struct steps){0}, &rows))
		return false;
	SCOPED(vec) struct source_lines lines = {0};
	source_lines_find(cache_value(rows), stack, weight, function, &lines);
	JSON_OBJECT(call->out, NULL) {
		json_add_text(call->out, "type",
		              column_type_name(weight < 0
		                                       ? TYPE_COUNT
		                                       : shown_type(call->model, choice.decl->columns[weight].type)));
		JSON_ARRAY(call->out, "files")
			add_files(call, &lines);
	}
	return true;
}
