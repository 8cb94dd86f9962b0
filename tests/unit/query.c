#include <inttypes.h>

#include "query/sql.h"
#include "query/tree.h"
#include "support/answers.h"
#include "support/simulation.h"

static int open_samples(void **state)
{
	*state = model_from_text("process pid=10 name=web\nprocess pid=20 name=db\n"
	                         "thread process=1 tid=11\nthread process=1 tid=12\nthread process=2 tid=21\n"
	                         "sample 2 cpu=1 thread=3 weight_ns=20 stack=main;serve\n"
	                         "sample 1 cpu=0 thread=2 weight_ns=10 stack=main;serve;libc!copy\n"
	                         "sample 3 cpu=0 thread=4 weight_ns=40 stack=main;walk;visit;walk;libc!copy\n"
	                         "sample 4 cpu=1 thread=4 weight_ns=5 stack=main;walk\n"
	                         "sample 5 cpu=1 thread=2 weight_ns=1\n");
	return 0;
}

static int close_samples(void **state)
{
	model_close(*state);
	return 0;
}

static void pivots_group_and_aggregate(void **state)
{
	assert_pivot(*state, "db|45|2\nweb|31|3\n", {"samples"}, "process");
	assert_pivot(*state, "web|3|31\ndb|2|45\n", {" SAMPLES"}, " Process ", "COUNT( * ) , Sum ( weight_NS )",
	             "count");
	assert_pivot(*state, "web|10|NULL|31\ndb|20|21|45\n", {"samples"}, "process", "process,pid,tid,weight_ns",
	             "pid");
	assert_pivot(*state, "15.2|1|40|10|1|40|4|3|2\n", {"samples"},
	             .show = "avg(weight_ns), min(weight_ns), max(weight_ns), median(weight_ns), p0(weight_ns),"
	                     "p99.9(weight_ns), count(stack), distinct(function), count(distinct pid)");
	assert_pivot(*state, "0|NULL\n", {"samples", .where = "0"}, .show = "count, sum(weight_ns)");
	assert_pivot(*state, "", {"samples", .where = "0"}, "weight_ns");
	assert_pivot(*state, "copy|2\nserve|1\nwalk|1\nNULL|1\n", {"samples"}, "function", "count");
}

static void pivots_list_sort_and_limit(void **state)
{
	assert_pivot(*state, "1\n2\n3\n4\n5\n", {"samples"}, .show = "time_ns");
	assert_pivot(*state, "3\n2\n", {"samples"}, .show = "time_ns", .sort = "weight_ns", .limit = 2);
	assert_pivot(*state, "4\n5\n2\n3\n1\n", {"samples"}, .show = "time_ns",
	             .sort = "cpu DESC, process, +weight_ns");
	assert_pivot(*state, "3\n4\n1\n2\n5\n", {"samples"}, .show = "time_ns", .sort = "-stack");
	assert_pivot(*state, "web|20\ndb|40\n", {"samples"}, "process", "max(weight_ns) as top", "TOP asc");
	assert_pivot(*state, "db|5\nweb|1\n", {"samples"}, "process", "min(weight_ns)", "weight_ns");

	SCOPED(result) struct result *result = NULL;
	struct error err;
	assert_true(
	        pivot_run(*state, &(struct pivot){{"samples"}, "tid", "SUM(weight_ns)", .limit = 1}, &result, &err));
	assert_string_equal(result->columns.items[1].name, "sum(weight_ns)");
	assert_int_equal(result->columns.items[1].total.integer, 76);
	assert_int_equal(result->full_row_count, 3);
}

static void conditions_are_sql(void **state)
{
	assert_pivot(*state, "1\n3\n", {"samples", .where = "stack LIKE '%copy' -- note"}, .show = "time_ns");
	assert_pivot(*state, "2\n", {"samples", {2, 5}, "samples.process = 'web' AND weight_ns > 1"},
	             .show = "time_ns");
	assert_pivot(*state, "3\n4\n", {"samples", .where = "pid IN (SELECT max(pid) FROM samples)"},
	             .show = "time_ns");
	assert_pivot(*state, "5\n", {"samples", .where = "stack IS NULL"}, .show = "time_ns");
}

static void mistakes_are_explained(void **state)
{
	assert_pivot(*state, "usage: unknown table 'sample': did you mean 'samples'?", {"sample"});
	assert_pivot(*state, "usage: unknown column 'proces': did you mean 'process'?", {"samples"}, "proces");
	assert_pivot(*state, "usage: unknown aggregate 'summ': did you mean 'sum'?", {"samples"}, .show = "summ(cpu)");
	assert_pivot(*state, "usage: expected ')' at the end of the list of columns", {"samples"}, .show = "sum(cpu");
	assert_pivot(*state, "usage: expected a comma at 'tid'", {"samples"}, "pid tid");
	assert_pivot(*state, "usage: sum(stack) needs numbers, and stack has none: try distinct(stack)", {"samples"},
	             .show = "sum(stack)");
	assert_pivot(*state, "usage: cannot group by count: only columns make groups", {"samples"}, "count");
	assert_pivot(*state, "usage: in the condition 'pdi = 1': unknown column 'pdi': did you mean 'pid'?",
	             {"samples", .where = "pdi = 1"});
	assert_sql(*state, "SELECT * FROM swiches", "usage: unknown table 'swiches': did you mean 'switches'?");
	assert_sql(*state, "SELECT s.wait FROM switches s", "usage: unknown column 'wait': did you mean 'wait_ns'?");
	assert_sql(*state, " ; ", "usage: the query is empty");
	assert_sql(*state, "SELECT 1; SELECT 2", "usage: there is more than one statement: run them one at a time");
}

static void sql_only_reads(void **state)
{
	static const char *const refused[] = {"DELETE FROM samples",
	                                      "CREATE TABLE t(a)",
	                                      "DROP TABLE samples",
	                                      "ATTACH ':memory:' AS m",
	                                      "VACUUM",
	                                      "PRAGMA writable_schema = 1",
	                                      "UPDATE sqlite_master SET sql = ''"};
	for (size_t i = 0; i < COUNT_OF(refused); i++)
		assert_sql(*state, refused[i], "usage: a query can only read the trace: write a SELECT");
	assert_sql(*state, "SELECT load_extension('none')", "usage: not authorized to use function: load_extension");
	assert_sql(*state, "SELECT sum(value), x'00ff', 0.5 FROM json_each('[1, 2]'); -- done", "3|00ff|0.5\n");
	assert_sql(*state, "SELECT name FROM pragma_table_info('stats')", "name\nvalue\n");

	SCOPED(result) struct result *result = NULL;
	struct error err;
	assert_true(sql_run(*state, "SELECT Weight_NS AS w, cpu + 1 FROM Samples", (struct range){0}, &result, &err));
	assert_int_equal(result->columns.items[0].type, TYPE_DURATION);
	assert_int_equal(result->columns.items[1].type, TYPE_ANY);
}

// One line for each node: its depth in spaces, its label, total and own weight.
static char *tree_answer(struct model *model, struct tree_query query)
{
	query.from.table = "samples";
	query.weight = "weight_ns";
	SCOPED(tree) struct tree *tree = NULL;
	struct error err;
	if (!tree_build(model, &query, &tree, &err))
		return mem_strdup(err.text);
	struct buffer text = {0};
	VEC_FOR(node, &tree->nodes) {
		const struct tree_node *parent = &tree->nodes.items[node->parent];
		assert_true(!node->depth || (parent->depth + 1 == node->depth && parent->end >= node->end));
		buffer_printf(&text, "%*s%s %" PRId64 " %" PRId64 "\n", (int)node->depth, "",
		              node->label.kind ? node->label.text : "all", node->total, node->self);
	}
	return buffer_text(&text);
}

#define assert_tree(model, expected, ...) assert_answer(tree_answer(model, (struct tree_query){__VA_ARGS__}), expected)

static void trees_add_up_along_stacks(void **state)
{
	assert_tree(*state,
	            "all 76 0\n app!main 75 0\n  app!walk 45 5\n   app!visit 40 0\n    app!walk 40 0\n"
	            "     libc!copy 40 40\n  app!serve 30 20\n   libc!copy 10 10\n [no stack] 1 1\n",
	            .shape = TREE_TOP_DOWN);
	assert_tree(*state,
	            "all 76 0\n db 45 0\n  app!main 45 0\n   app!walk 45 5\n"
	            " web 31 0\n  app!main 30 0\n   app!serve 30 20\n  [no stack] 1 1\n",
	            .group = "process", .most_depth = 2);
	assert_tree(*state,
	            "all 76 0\n libc!copy 50 0\n  app!walk 40 0\n  app!serve 10 0\n app!serve 20 0\n  app!main 20 20\n"
	            " app!walk 5 0\n  app!main 5 5\n [no stack] 1 1\n",
	            .shape = TREE_INVERTED, .most_depth = 2);
}

static void recursion_counts_once(void **state)
{
	assert_tree(*state,
	            "all 76 0\n app!main 75 0\n libc!copy 50 50\n app!walk 45 5\n app!visit 40 0\n app!serve 30 20\n"
	            " [no stack] 1 1\n",
	            .shape = TREE_FUNCTIONS);
	assert_tree(*state,
	            "all 45 0\n db 45 0\n  app!main 45 0\n  app!walk 45 5\n  app!visit 40 0\n  libc!copy 40 40\n",
	            .from.where = "pid = 20", .shape = TREE_FUNCTIONS, .group = "process");
	assert_tree(*state, "all 45 0\n app!walk 45 5\n  app!visit 40 0\n   app!walk 40 0\n    libc!copy 40 40\n",
	            .shape = TREE_CALLEES, .function = "walk");
	assert_tree(
	        *state,
	        "all 45 0\n app!walk 45 0\n  app!visit 40 0\n   app!walk 40 0\n    app!main 40 40\n  app!main 5 5\n",
	        .shape = TREE_CALLERS, .function = " APP!Walk");
	assert_tree(*state, "no stack has the function 'wlak': did you mean 'walk'?", .shape = TREE_CALLERS,
	            .function = "wlak");
}

static void depth_needs_no_recursion(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_text(&text, "sample 1 weight_ns=3 stack=main");
	for (int i = 0; i < 200000; i++)
		buffer_add_text(&text, ";f");
	SCOPED(model) struct model *model = model_from_text(buffer_text(&text));
	assert_tree(model, "all 3 0\n app!f 3 3\n app!main 3 0\n", .shape = TREE_FUNCTIONS);
	assert_sql(model, "SELECT length(stack) FROM samples", "1200008\n");
}

static struct model *simulate(uint64_t event_count)
{
	int fd = memory_file(NULL, 0);
	SCOPED(vec) struct books books = {0};
	struct error err;
	assert_true(simulation_write(&(struct simulation_options){3, event_count, 3, 20, 200}, fd, &books, &err));
	return model_from_file(fd, (struct range){0});
}

static void assert_like_sqlite(struct model *model, struct pivot pivot)
{
	pivot.from.table = "switches";
	SCOPED(mem)
	char *query = mem_printf(
	        "SELECT %s, %s FROM switches WHERE %s GROUP BY 1, 2 ORDER BY 3 DESC NULLS LAST, 1 NULLS LAST, 2 NULLS LAST "
	        "LIMIT %d",
	        pivot.group, pivot.show, pivot.from.where ? pivot.from.where : "1",
	        pivot.limit ? (int)pivot.limit : -1);
	SCOPED(mem) char *expected = sql_answer(model, pivot.from.range, query);
	assert_non_null(strchr(expected, '\n'));
	assert_answer(pivot_answer(model, &pivot), expected);
}

static void pivots_agree_with_sqlite(void **state)
{
	(void)state;
	static const char *const keys[] = {"process",   "tid",        "cpu",    "state",
	                                   "waker_tid", "waker_kind", "run_ns", "time_ns"};
	static const char *const shows[] = {"sum(run_ns)", "count(*)", "sum(wait_ns), min(waker_tid), max(ready_ns)",
	                                    "count(waker_pid), count(distinct stack), avg(run_ns)"};
	static const char *const conditions[] = {NULL, NULL, "cpu != 1 OR stack LIKE '%1'",
	                                         "wait_ns > 900 AND tid < 15"};
	SCOPED(model) struct model *model = simulate(4000);
	uint64_t random = 4;
	for (int round = 0; round < 120; round++) {
		SCOPED(mem)
		char *group = mem_printf("%s, %s", keys[random_next(&random) % COUNT_OF(keys)],
		                         keys[random_next(&random) % COUNT_OF(keys)]);
		struct selection from = {.range = {round % 2 * 1000000, round % 2 * 5000000},
		                         .where = conditions[random_next(&random) % COUNT_OF(conditions)]};
		assert_like_sqlite(model, (struct pivot){from, group, shows[random_next(&random) % COUNT_OF(shows)],
		                                         .limit = random_next(&random) % 3 * 5});
	}
	SCOPED(model) struct model *big = simulate(300000);
	assert_like_sqlite(big, (struct pivot){.group = "pid, cpu", .show = shows[2]});
	assert_like_sqlite(big, (struct pivot){.group = "state, cpu", .show = shows[1]});
}

// A `+` before a column hides its conditions from the table, which leaves them all to SQLite.
static void searches_find_what_scans_find(void **state)
{
	(void)state;
	static const char *const conditions[][2] = {
	        {"b.thread_key = a.waker_thread_key", "+b.thread_key = +a.waker_thread_key"},
	        {"b.tid = a.tid AND b.switch_out_ns = a.time_ns + a.run_ns",
	         "+b.tid = +a.tid AND +b.switch_out_ns = a.time_ns + a.run_ns"},
	        {"b.cpu = a.cpu AND b.time_ns > a.time_ns AND b.time_ns <= a.time_ns + 9000.5",
	         "+b.cpu = +a.cpu AND +b.time_ns > +a.time_ns AND +b.time_ns <= a.time_ns + 9000.5"},
	        {"b.stack = a.waker_stack AND b.state = 'ready'", "+b.stack = +a.waker_stack AND +b.state = 'ready'"},
	        {"b.process = upper(a.process) COLLATE NOCASE", "+b.process = +a.process"},
	        {"b.tid = a.tid || '' AND b.waker_tid < a.tid", "+b.tid = +a.tid AND +b.waker_tid < +a.tid"},
	};
	SCOPED(model) struct model *model = simulate(800);
	for (size_t i = 0; i < COUNT_OF(conditions); i++) {
		static const char query[] = "SELECT count(*), sum(a.rowid * b.rowid) FROM switches a, switches b WHERE";
		SCOPED(mem) char *searched = mem_printf("%s %s", query, conditions[i][0]);
		SCOPED(mem) char *scanned = mem_printf("%s %s", query, conditions[i][1]);
		SCOPED(mem) char *expected = sql_answer(model, (struct range){0}, scanned);
		assert_in_range(expected[0], '1', '9');
		assert_sql(model, searched, expected);
	}
}

// Here a `+` hides the order from the table.
static void arranged_rows_are_in_the_order_of_sqlite(void **state)
{
	(void)state;
	static const char *const queries[][2] = {
	        {"SELECT waker_thread, cpu, sum(wait_ns), count(*) FROM switches GROUP BY ", "waker_thread, cpu"},
	        {"SELECT ready_ns, state, min(rowid) FROM switches WHERE tid < 15 GROUP BY ", "ready_ns, state"},
	        {"SELECT count(*), sum(n * r) FROM (SELECT count(*) n, min(rowid) r FROM switches GROUP BY ",
	         "stack, waker_stack)"},
	        {"SELECT waker_tid, process, rowid FROM switches ORDER BY ", "waker_tid DESC, process"},
	        {"SELECT waker_kind, rowid FROM switches WHERE cpu = 1 ORDER BY ", "waker_kind NULLS LAST"},
	        {"SELECT DISTINCT stack FROM switches ORDER BY ", "stack"},
	        {"SELECT waker_stack, count(*) FROM switches GROUP BY waker_stack ORDER BY ", "waker_stack DESC"},
	        {"SELECT a.tid, count(*) FROM threads b JOIN switches a USING (thread_key) GROUP BY ", "a.tid"},
	        {"SELECT value, count(*) FROM stats GROUP BY ", "value"},
	};
	SCOPED(model) struct model *model = simulate(2000);
	for (size_t i = 0; i < COUNT_OF(queries); i++) {
		SCOPED(mem) char *arranged = mem_printf("%s%s", queries[i][0], queries[i][1]);
		SCOPED(mem) char *sorted = mem_printf("%s+%s", queries[i][0], queries[i][1]);
		SCOPED(mem) char *expected = sql_answer(model, (struct range){0}, sorted);
		assert_true(strlen(expected) > 3);
		assert_sql(model, arranged, expected);
	}
	SCOPED(mem) char *least = sql_answer(model, (struct range){0}, "SELECT min(+waker_tid) FROM switches");
	assert_sql(model, "SELECT min(waker_tid) FROM switches", least);
	assert_sql(model, "SELECT count(*) FROM sqlite_master WHERE name IN ('heap', 'stats')", "2\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(pivots_group_and_aggregate),
	        cmocka_unit_test(pivots_list_sort_and_limit),
	        cmocka_unit_test(conditions_are_sql),
	        cmocka_unit_test(mistakes_are_explained),
	        cmocka_unit_test(sql_only_reads),
	        cmocka_unit_test(trees_add_up_along_stacks),
	        cmocka_unit_test(recursion_counts_once),
	        cmocka_unit_test(depth_needs_no_recursion),
	        cmocka_unit_test(pivots_agree_with_sqlite),
	        cmocka_unit_test(searches_find_what_scans_find),
	        cmocka_unit_test(arranged_rows_are_in_the_order_of_sqlite),
	};
	return cmocka_run_group_tests(tests, open_samples, close_samples);
}
