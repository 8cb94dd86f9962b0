// The table `events`: nesting, and fields as columns.
#include "support/answers.h"

#define THREADS \
	"process pid=10 name=app origin=existing\n" \
	"thread process=1 tid=10 name=main\n" \
	"thread process=1 tid=11 name=worker\n"

static void spans_nest_within_their_thread(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        model_from_text(THREADS "event 30 duration_ns=10 thread=2 provider=p name=f kind=span\n"
	                                "event 35 duration_ns=10 thread=3 provider=p name=other kind=span\n"
	                                "event 45 thread=2 provider=p name=tick\n"
	                                "event 50 duration_ns=45 thread=2 provider=p name=frame kind=frame\n"
	                                "event 60 duration_ns=50 thread=2 provider=p name=f kind=span\n"
	                                "event 60 duration_ns=5 thread=2 provider=q subject=lib name=g kind=call\n"
	                                "checkpoint 100");
	assert_sql(
	        model, "SELECT depth, self_ns, total_ns, call_path FROM events ORDER BY time_ns",
	        "NULL|NULL|NULL|NULL\n0|35|50|p!f\n1|10|0|p!f;p!f\n0|10|10|p!other\n1|NULL|NULL|p!f;p!tick\n1|5|5|p!f;lib!g\n");
	assert_sql_in(model, 25, 57, "SELECT self_ns, total_ns FROM events WHERE tid = 10 AND self_ns ORDER BY time_ns",
	              "25|32\n5|0\n2|2\n");
}

enum {
	END_NS = 200
};

struct timeline {
	struct buffer text;
	int owners[END_NS]; // the innermost span at each moment
	int count;
	uint64_t seed;
};

static void add_spans(struct timeline *timeline, int from, int to, int depth)
{
	while (from < to && random_next(&timeline->seed) % 5) {
		int start = from + (int)(random_next(&timeline->seed) % MIN(to - from, 4));
		int end = start + 1 + (int)(random_next(&timeline->seed) % (to - start)), number = ++timeline->count;
		for (int at = start; at < end; at++)
			timeline->owners[at] = number;
		add_spans(timeline, start, end, depth + 1);
		buffer_printf(
		        &timeline->text,
		        "event %d duration_ns=%d thread=2 name=s kind=span fields=\"{\\\"n\\\":%d,\\\"d\\\":%d}\"\n",
		        end, end - start, number, depth);
		from = end;
	}
}

static void self_time_is_exact_in_any_range(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 40; seed++) {
		struct timeline timeline = {.seed = seed};
		buffer_add_text(&timeline.text, THREADS);
		while (!timeline.count)
			add_spans(&timeline, 0, END_NS, 0);
		buffer_printf(&timeline.text, "checkpoint %d", END_NS + 1);
		SCOPED(model) struct model *model = model_from_text(buffer_text(&timeline.text));
		assert_sql(model, "SELECT count(*) FROM events WHERE depth IS NOT d", "0\n");
		int from = (int)(random_next(&timeline.seed) % END_NS),
		    to = from + 1 + (int)(random_next(&timeline.seed) % (END_NS - from));
		SCOPED(buffer) struct buffer expected = {0};
		for (int number = 1; number <= timeline.count; number++) {
			int self_ns = 0;
			for (int at = from; at < to; at++)
				self_ns += timeline.owners[at] == number;
			if (self_ns)
				buffer_printf(&expected, "%d|%d\n", number, self_ns);
		}
		assert_sql_in(model, from, to, "SELECT n, self_ns FROM events WHERE self_ns ORDER BY n",
		              buffer_text(&expected));
		buffer_cleanup(&timeline.text);
	}
}

#define FIELDS(json) "event 1 thread=2 name=e fields=\"" json "\"\n"

static void fields_are_columns(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(
	        THREADS FIELDS(
	                "{\\\"Size\\\":4,\\\"name\\\":\\\"a\\\",\\\"load\\\":0.5,\\\"list\\\":[1,{\\\"size\\\":2}],\\\"count\\\":7}")
	                FIELDS("{\\\"size\\\":-5,\\\"load\\\":2,\\\"a b\\\":true,\\\"mixed\\\":1,\\\"name\\\":null}")
	                        FIELDS("{\\\"mixed\\\":\\\"one\\\",\\\"load\\\":-1,\\\"size\\\":\\\"")
	                                FIELDS("{\\\"size\\\":4}") "checkpoint 2");
	assert_pivot(model, "4|2\n-5|1\nNULL|1\n", {"events"}, "size", "count");
	assert_pivot(model, "1.5|0.5|-1|2\n", {"events"}, NULL, "sum(load), median(load), min(load), max(load)");
	assert_pivot(model, "1\n", {"events", .where = "load > 0.7 AND a_b"}, NULL, "count");
	assert_sql(model, "SELECT field_name, field_count, list, mixed FROM events LIMIT 3",
	           "a|7|[1,{\"size\":2}]|NULL\nNULL|NULL|NULL|1\nNULL|NULL|NULL|one\n");
	assert_pivot(model, "usage: unknown column 'laod': did you mean 'load'?", {"events"}, "laod");
}

static void any_of_many_fields_can_be_named(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer text = {0};
	for (int i = 0; i < 200; i++)
		buffer_printf(&text, "event %d name=e fields=\"{\\\"f%d\\\":%d}\"\n", i, i, i);
	SCOPED(model) struct model *model = model_from_text(buffer_text(&text));
	assert_sql(model, "SELECT sum(f199) + sum(f7) FROM events", "206\n");
	SCOPED(mem) char *answer = sql_answer(model, (struct range){0}, "SELECT f200 FROM events");
	assert_non_null(strstr(answer, "unknown column 'f200'"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(spans_nest_within_their_thread),
	        cmocka_unit_test(self_time_is_exact_in_any_range),
	        cmocka_unit_test(fields_are_columns),
	        cmocka_unit_test(any_of_many_fields_can_be_named),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
