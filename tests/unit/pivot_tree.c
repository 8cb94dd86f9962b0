// The pivot tree against each event's own list of steps.
#include "model/stacks.h"
#include "query/find.h"
#include "query/flame.h"
#include "query/lines.h"
#include "support/answers.h"
#include "support/simulation.h"

enum {
	MOST_STEPS = 64
};

struct way {
	struct step steps[MOST_STEPS];
	size_t count;
};

// False if callers or callees leave the event out from here on.
static bool add_frames(const struct model *model, const struct level *level, uint32_t path, struct way *way)
{
	uint32_t inner_first[MOST_STEPS], count = 0;
	for (; path; path = model->stacks->paths.items[path].parent)
		inner_first[count++] = model->stacks->paths.items[path].function;
	bool outwards = level->shape == TREE_INVERTED || level->shape == TREE_CALLERS, started = !level->function;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t function = inner_first[outwards ? i : count - 1 - i];
		if (started)
			way->steps[way->count++] =
			        (struct step){outwards ? STEP_CALLER : STEP_CALLEE, level->column, function};
		else if ((started = function == level->function))
			way->steps[way->count++] =
			        (struct step){outwards ? STEP_CALLERS_OF : STEP_CALLEES_OF, level->column, function};
	}
	if (started)
		way->steps[way->count++] = (struct step){STEP_END, level->column};
	return started;
}

static struct way way_of(const struct layout *layout, const struct rows *rows, uint32_t position)
{
	struct way way = {0};
	VEC_FOR(level, &layout->levels) {
		int64_t value = rows_get(rows, level->column, position);
		if (rows_type(rows, level->column) != TYPE_STACK)
			way.steps[way.count++] = (struct step){STEP_VALUE, level->column, value};
		else if (!add_frames(rows->model, level, MAX(value, 0), &way))
			return way;
	}
	way.steps[way.count++] = (struct step){STEP_EVENT, 0, rows_id(rows, position)};
	return way;
}

// How far into the way a row's path leads, which may leave out the ends of stacks; or -1.
static int follow(const struct way *way, const struct way *path)
{
	size_t at = 0;
	for (size_t i = 0; i < path->count; i++, at++) {
		at += at < way->count && way->steps[at].kind == STEP_END && !step_equal(way->steps[at], path->steps[i]);
		if (at >= way->count || !step_equal(way->steps[at], path->steps[i]))
			return -1;
	}
	return (int)at;
}

struct checker {
	struct layout layout;
	struct rows rows;
	struct way *ways;
	uint64_t random;
};

static void checker_cleanup(struct checker *checker)
{
	layout_cleanup(&checker->layout);
	rows_cleanup(&checker->rows);
	free(checker->ways);
}

static void check_child(const struct checker *checker, const struct branch *branch, uint32_t index,
                        const struct way *path)
{
	const struct rows *rows = &checker->rows;
	int64_t count = 0, sum = MISSING, most = MISSING;
	for (uint32_t position = 0; position < rows->count; position++) {
		if (follow(&checker->ways[position], path) < 0)
			continue;
		int64_t wait_ns = rows_get(rows, column_of(rows, "wait_ns"), position);
		count++;
		sum = wait_ns == MISSING ? sum : MAX(sum, 0) + wait_ns;
		most = MAX(most, wait_ns);
	}
	assert_int_equal(branch_child(branch, index).event_count, count);
	assert_int_equal(branch_value(&checker->layout, branch, index, 0).integer, sum);
	assert_int_equal(branch_value(&checker->layout, branch, index, 1).integer, most);

	struct steps steps = {path->steps, path->count};
	SCOPED(rows) struct rows kept = rows_copy(rows), dropped = rows_copy(rows);
	narrow_to(&kept, steps);
	assert_true(narrow_to_any(&dropped, &steps, 1, false, &(struct error){0}));
	assert_int_equal(kept.count, count);
	assert_int_equal(dropped.count, rows->count - count);

	SCOPED(buffer) struct buffer text = {0};
	struct step step = path->steps[path->count - 1], parsed;
	step_format(rows->model, checker->layout.decl, step, &text);
	assert_true(step_parse(rows->model, checker->layout.decl, buffer_text(&text), &parsed, &(struct error){0}));
	assert_true(step_equal(step, parsed));
}

// Keeps every other child, and drops them.
static void check_several(const struct checker *checker, const struct branch *branch, const struct way *path)
{
	size_t count = (branch->count + 1) / 2;
	SCOPED(mem) struct way *ways = mem_zarray(count, sizeof(*ways));
	SCOPED(mem) struct steps *chosen = mem_zarray(count, sizeof(*chosen));
	int64_t event_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct child child = branch_child(branch, 2 * i);
		ways[i] = *path;
		ways[i].steps[path->count - 1] = child.step;
		chosen[i] = (struct steps){ways[i].steps, path->count};
		event_count += child.event_count;
	}
	for (int keep = 0; keep <= 1; keep++) {
		SCOPED(rows) struct rows left = rows_copy(&checker->rows);
		assert_true(narrow_to_any(&left, chosen, count, keep, &(struct error){0}));
		assert_int_equal(left.count, keep ? event_count : checker->rows.count - event_count);
	}
}

// Checks one row's children, and goes on to one of them. False at the bottom.
static bool check_branch(struct checker *checker, struct way *path)
{
	struct steps steps = {path->steps, path->count};
	SCOPED(rows) struct rows under = rows_copy(&checker->rows);
	narrow_to(&under, (struct steps){path->steps, steps_before_frames(steps)});
	SCOPED(branch) struct branch *branch = NULL;
	assert_true(branch_open(&checker->layout, &under, steps, &branch, &(struct error){0}));

	int64_t left = 0, previous = INT64_MAX;
	for (uint32_t position = 0; position < checker->rows.count; position++) {
		const struct way *way = &checker->ways[position];
		int at = follow(way, path);
		// The end of a stack is no child where it is the only one.
		at += at > 0 && (size_t)at < way->count && way->steps[at].kind == STEP_END &&
		      step_is_frame(way->steps[at - 1]) &&
		      (!branch->count || branch_child(branch, 0).step.column != way->steps[at].column);
		left += at >= 0 && (size_t)at < way->count;
	}
	path->count++;
	for (uint32_t index = 0; index < branch->count; index++) {
		path->steps[path->count - 1] = branch_child(branch, index).step;
		left -= branch_child(branch, index).event_count;
		int64_t sum = branch_value(&checker->layout, branch, index, 0).integer;
		assert_true(!branch->children || sum <= EXCHANGE(previous, sum));
		if (index < 4)
			check_child(checker, branch, index, path);
	}
	assert_int_equal(left, 0);
	check_several(checker, branch, path);
	if (branch->count)
		path->steps[path->count - 1] = branch_child(branch, random_next(&checker->random) % branch->count).step;
	return branch->count && branch->children;
}

static void check_found(const struct checker *checker)
{
	const struct model *model = checker->rows.model;
	SCOPED(found) struct found found = {0};
	assert_true(find_rows(&checker->layout, &checker->rows, "FUNCTION13", 100000, &found, &(struct error){0}));
	uint32_t function = function_by_label(model, "app!function13");
	int64_t left = 0;
	for (uint32_t position = 0; position < checker->rows.count; position++) {
		bool has = false;
		for (size_t i = 0; i < checker->ways[position].count; i++)
			has |= step_is_frame(checker->ways[position].steps[i]) &&
			       checker->ways[position].steps[i].value == function;
		left += has;
	}
	VEC_FOR(row, &found.rows) {
		assert_int_equal(row->items[row->count - 1].value, function);
		SCOPED(rows) struct rows under = rows_copy(&checker->rows);
		narrow_to(&under, *row);
		left -= under.count;
	}
	assert_int_equal(left, 0);
}

static void trees_equal_brute_force(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = simulation_open(&(struct simulation_options){
	        5, 2500, .cpu_count = 2, .thread_count = 9, .lost = {3000000, 3200000}, .stack_count = 200});
	static const char *const columns[] = {"stack", "waker_stack", "process", "cpu", "waker_kind", "ready_ns"};
	for (uint64_t seed = 1; seed <= 40; seed++) {
		struct range range =
		        seed % 2 ? (struct range){0} : (struct range){model->end_ns / 4, model->end_ns / 2};
		SCOPED(checker) struct checker checker = {.rows = rows_of(model, "switches", range), .random = seed};
		checker.layout.decl = checker.rows.table->decl;
		for (int i = 0; i < 3; i++) {
			struct level level = {
			        column_of(&checker.rows, columns[random_next(&checker.random) % COUNT_OF(columns)]),
			        random_next(&checker.random) % TREE_FUNCTIONS};
			level.function = level.shape >= TREE_CALLEES ? function_by_label(model, "app!function3") : 0;
			layout_add_level(&checker.layout, level, &(struct error){0});
		}
		assert_true(layout_set_terms(&checker.layout, "wait_ns, p100(wait_ns)", NULL, &(struct error){0}));
		checker.ways = mem_zarray(checker.rows.count, sizeof(*checker.ways));
		for (uint32_t position = 0; position < checker.rows.count; position++)
			checker.ways[position] = way_of(&checker.layout, &checker.rows, position);
		for (int walk = 0; walk < 3; walk++)
			for (struct way path = {0}; check_branch(&checker, &path);)
				continue;
		check_found(&checker);
	}
}

// Groups of equal weight may come in either order, so each is looked for.
static void check_flame_node(const struct tree *flame, uint32_t id, const struct tree *whole, uint32_t same,
                             int64_t least)
{
	const struct tree_node *node = &flame->nodes.items[id], *nodes = whole->nodes.items;
	assert_int_equal(node->function, nodes[same].function);
	assert_int_equal(node->depth, nodes[same].depth);
	assert_int_equal(node->total, nodes[same].total);
	assert_int_equal(node->self, nodes[same].self);
	uint32_t child = id + 1;
	for (uint32_t other = same + 1; other < nodes[same].end && nodes[other].total >= least;
	     other = nodes[other].end) {
		assert_true(child < node->end);
		assert_int_equal(flame->nodes.items[child].parent, id);
		assert_int_equal(flame->nodes.items[child].total, nodes[other].total);
		const char *label = flame->nodes.items[child].label.text;
		uint32_t named = same + 1;
		while (strcmp(nodes[named].label.text, label) != 0)
			named = nodes[named].end;
		check_flame_node(flame, child, whole, named, least);
		child = flame->nodes.items[child].end;
	}
	assert_int_equal(child, node->end);
}

static void flames_are_the_wide_part_of_whole_trees(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = simulation_open(&(struct simulation_options){
	        6, 6000, .cpu_count = 2, .thread_count = 9, .lost = {3000000, 3200000}, .stack_count = 300});
	for (unsigned how = 0; how < 32; how++) {
		struct range range = how & 1 ? (struct range){model->end_ns / 4, model->end_ns / 2} : (struct range){0};
		SCOPED(rows) struct rows rows = rows_of(model, "switches", range);
		struct tree_query query = {{"switches", range},
		                           "waker_stack",
		                           how & 2 ? "wait_ns" : NULL,
		                           how & 4 ? "process" : NULL,
		                           how & 8 ? TREE_INVERTED : TREE_TOP_DOWN};
		const struct table_decl *decl = rows.table->decl;
		struct flame_query wanted = {column_of(&rows, query.stack), column_decl_index(decl, query.weight),
		                             column_decl_index(decl, query.group), how & 8,
		                             how & 16 ? 100 : UINT32_MAX};
		SCOPED(tree) struct tree *whole = NULL, *flame = NULL;
		assert_true(tree_build(model, &query, &whole, &(struct error){0}));
		assert_true(flame_build(&rows, wanted, &flame, &(struct error){0}));
		assert_true(flame->nodes.count > 20);
		check_flame_node(flame, 0, whole, 0, MAX(whole->selected_weight / wanted.finest, 1));
	}
}

static void lines_count_inlined_and_recursive_calls_once(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        model_from_text("binary kind=elf name=app\nnaming binary=1 detail=lines\n"
	                        "frame binary=1 address=1\nsymbol frame=1 function=walk file=a.c line=10\n"
	                        "frame binary=1 address=2\nsymbol frame=2 function=walk file=a.c line=20\n"
	                        "symbol frame=2 depth=1 function=peek file=b.h line=3\n"
	                        "frame binary=1 address=3\nsymbol frame=3 function=copy\n"
	                        "stack frame=1\nstack parent=2 frame=2\nstack parent=2 frame=3\n"
	                        "sample 1 weight_ns=1 stack=2\nsample 2 weight_ns=20 stack=3\n"
	                        "sample 3 weight_ns=300 stack=4\n");
	SCOPED(rows) struct rows rows = rows_of(model, "samples", (struct range){0});
	SCOPED(vec) struct source_lines lines = {0};
	source_lines_find(&rows, column_of(&rows, "stack"), (int)column_of(&rows, "weight_ns"),
	                  function_by_label(model, "app!walk"), &lines);
	SCOPED(buffer) struct buffer text = {0};
	VEC_FOR(line, &lines)
		buffer_printf(&text, "%s:%u %d/%d;", model_text(model, line->file).text, line->line, (int)line->self,
		              (int)line->total);
	assert_string_equal(buffer_text(&text), "a.c:10 1/301;a.c:20 0/20;");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(trees_equal_brute_force),
	        cmocka_unit_test(flames_are_the_wide_part_of_whole_trees),
	        cmocka_unit_test(lines_count_inlined_and_recursive_calls_once),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
