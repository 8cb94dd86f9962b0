#include "record/watch/triggers.h"

#include <fcntl.h>
#include <signal.h>

#include "base/units.h"
#include "record/choice.h"
#include "support/unit.h"

#define MS NS_PER_MS

// Two CPUs, and the program "app" with the threads 2 and 3.
struct bench {
	struct watch_rules rules;
	struct record_options options;
	struct triggers *triggers;
	struct trace_writer *writer;
	struct spans spans;
	int fd;
	int64_t now_ns;
	struct cause last;
};

#define HAPPEN(bench, event, ...) \
	triggers_on_event((bench)->triggers, (bench)->writer, EVENT_##event, \
	                  &(struct event##_event){.time_ns = (bench)->now_ns, __VA_ARGS__})

static void introduce(struct bench *bench, uint32_t process, uint32_t first_thread)
{
	HAPPEN(bench, process, .id = process, .pid = 70, .name = trace_writer_string(bench->writer, "app"));
	for (int i = 0; i < 2; i++)
		HAPPEN(bench, thread, .id = first_thread + i, .process = process, .tid = 70 + i);
}

static void bench_open(struct bench *bench, const char *text)
{
	struct error err;
	*bench = (struct bench){.fd = open("/dev/null", O_WRONLY)};
	if (!rules_parse("test", text, strlen(text), choice_check, &bench->rules, &bench->options, &err) ||
	    !trace_writer_create(bench->fd, &bench->writer, &err))
		assert_string_equal(err.text, "");
	bench->triggers = triggers_create(&bench->rules, 2);
	introduce(bench, 1, 2);
}

static void bench_cleanup(struct bench *bench)
{
	triggers_free(bench->triggers);
	trace_writer_free(bench->writer);
	spans_cleanup(&bench->spans);
	watch_rules_cleanup(&bench->rules);
	record_options_cleanup(&bench->options);
	close(bench->fd);
}

// Lets time pass with that many CPUs busy, and counts the firings.
static int pass(struct bench *bench, int ms, int busy_cpus)
{
	int count = 0;
	for (int64_t end_ns = bench->now_ns + ms * MS; bench->now_ns < end_ns;) {
		bench->now_ns += 10 * MS;
		for (int cpu = 0; cpu < busy_cpus; cpu++)
			HAPPEN(bench, sample, .thread = 2 + cpu, .weight_ns = 10 * MS);
		if (bench->now_ns % (250 * MS) == 0)
			triggers_check(bench->triggers, bench->writer, &bench->spans, bench->now_ns);
		while (triggers_take(bench->triggers, &bench->last))
			count++;
	}
	return count;
}

static void level_fires_once_after_its_hold(void **state)
{
	(void)state;
	SCOPED(bench) struct bench bench;
	bench_open(&bench, "cool-down = 0\n[a]\nwhen = cpu > 75% for 2s\n");
	assert_int_equal(pass(&bench, 5000, 1), 0);
	assert_int_equal(pass(&bench, 1500, 2), 0);
	assert_int_equal(pass(&bench, 1000, 0), 0);
	assert_int_equal(pass(&bench, 1750, 2), 0);
	assert_int_equal(pass(&bench, 250, 2), 1);
	assert_string_equal(bench.last.reason, "programs used 100% of 2 CPUs");
	assert_int_equal(pass(&bench, 9000, 2), 0);
	assert_int_equal(pass(&bench, 1000, 0) + pass(&bench, 3000, 2), 1);
}

static void process_narrows_a_rule(void **state)
{
	(void)state;
	SCOPED(bench) struct bench bench;
	bench_open(&bench, "[a]\nwhen=cpu>0.5 cpus\nprocess=other\n[b]\nwhen=cpu>0.5 cpus\nprocess=A*\n");
	assert_int_equal(pass(&bench, 2000, 1), 1);
	assert_string_equal(bench.last.rule->name, "b");
}

static void waits_fire_while_they_last_and_across_new_ids(void **state)
{
	(void)state;
	SCOPED(bench) struct bench bench;
	bench_open(&bench, "[stuck]\nwhen = blocked > 2s\n[starved]\nwhen = ready > 1s\n");
	HAPPEN(&bench, switch, .prev = 2, .state = STATE_SLEEPING);
	HAPPEN(&bench, switch, .prev = 3, .state = STATE_BLOCKED);
	assert_int_equal(pass(&bench, 1500, 0), 0);
	triggers_forget(bench.triggers);
	introduce(&bench, 5, 8);
	HAPPEN(&bench, thread_state, .thread = 9, .state = STATE_BLOCKED);
	assert_int_equal(pass(&bench, 750, 0), 1);
	assert_string_equal(bench.last.reason, "app (pid 70) was blocked for 2.25 s");

	HAPPEN(&bench, wakeup, .wakee = 8);
	assert_int_equal(pass(&bench, 1100, 0), 0);
	HAPPEN(&bench, switch, .next = 8);
	assert_int_equal(pass(&bench, 500, 0), 1);
	assert_string_equal(bench.last.reason, "app (pid 70) waited for a CPU for 1.10 s");
}

static void lost_switches_are_not_a_wait(void **state)
{
	(void)state;
	SCOPED(bench) struct bench bench;
	bench_open(&bench, "[starved]\nwhen = ready > 1s\n");
	HAPPEN(&bench, switch, .prev = 2, .state = STATE_READY);
	HAPPEN(&bench, lost, .affects = LOST_SWITCHES);
	assert_int_equal(pass(&bench, 3000, 0), 0);
}

static void request_that_never_ends_fires(void **state)
{
	(void)state;
	SCOPED(bench) struct bench bench;
	bench_open(&bench, "[a]\nwhen = disk > 600ms\n");
	HAPPEN(&bench, disk_io, .duration_ns = 599 * MS, .is_request = true, .thread = 2);
	struct disk_io_event *request = span_begin(&bench.spans, EVENT_disk_io, 1, sizeof(*request), 0);
	request->thread = 3;
	request->is_request = true;
	assert_int_equal(pass(&bench, 500, 0), 0);
	assert_int_equal(pass(&bench, 5000, 0), 1);
	assert_string_equal(bench.last.reason, "app (pid 70) had a disk request under way for 750 ms");
}

static void only_a_crash_is_a_crash(void **state)
{
	(void)state;
	SCOPED(bench) struct bench bench;
	bench_open(&bench, "[a]\nwhen = crash\ncool-down = 0\n");
	for (int signal = -1; signal < 65; signal++)
		HAPPEN(&bench, process_end, .process = 1, .signal = signal);
	assert_int_equal(pass(&bench, 10, 0), 7);
	assert_string_equal(bench.last.reason, "app (pid 70) crashed with SIGSYS");
}

static struct event_event span_of(struct bench *bench, const char *kind, const char *name, int ms)
{
	return (struct event_event){.time_ns = bench->now_ns,
	                            .duration_ns = ms * MS,
	                            .cpu = -1,
	                            .thread = 2,
	                            .provider = trace_writer_string(bench->writer, "Shop"),
	                            .name = trace_writer_string(bench->writer, name),
	                            .kind = trace_writer_string(bench->writer, kind)};
}

static int end_span(struct bench *bench, const char *kind, const char *name, int ms)
{
	struct event_event span = span_of(bench, kind, name, ms);
	triggers_on_event(bench->triggers, bench->writer, EVENT_event, &span);
	return pass(bench, 1000, 0);
}

static void long_spans_fire_whether_or_not_they_end(void **state)
{
	(void)state;
	SCOPED(bench) struct bench bench;
	bench_open(&bench, "cool-down = 0\n[a]\nwhen = span shop:operator->* > 100ms\n[b]\nwhen = frame * > 2s\n"
	                   "[c]\nwhen = oom\n");
	assert_int_equal(end_span(&bench, "span", "operator->", 100) + end_span(&bench, "span", "other", 3000) +
	                         end_span(&bench, "frame", "operator->", 101),
	                 0);
	assert_int_equal(end_span(&bench, "span", "operator->", 101), 1);
	assert_string_equal(bench.last.reason, "app (pid 70) was in the span Shop:operator-> for 101 ms");

	struct event_event *open = span_begin(&bench.spans, EVENT_event, 1, sizeof(*open), bench.now_ns);
	*open = span_of(&bench, "frame", "tick", 0);
	assert_int_equal(pass(&bench, 2000, 0), 0);
	span_withhold(open, true);
	assert_int_equal(pass(&bench, 2000, 0), 0);
	span_withhold(open, false);
	assert_int_equal(pass(&bench, 5000, 0), 1);
	assert_string_equal(bench.last.rule->name, "b");

	HAPPEN(&bench, event, .cpu = -1, .name = trace_writer_string(bench.writer, "mark_victim"),
	       .fields = {"{\"pid\":70}", 10});
	assert_int_equal(pass(&bench, 1000, 0), 0);
}

// Against the plainest reading of the two settings.
static void cool_down_and_limit_hold_for_any_marks(void **state)
{
	(void)state;
	for (unsigned seed = 1; seed <= 100; seed++) {
		unsigned random = seed;
		int cool_ms = rand_r(&random) % 4 * 50, limit = 1 + rand_r(&random) % 5,
		    per_ms = rand_r(&random) % 3 * 700;
		SCOPED(mem)
		char *text = mem_printf("[a]\nwhen = mark SLOW\ncool-down = %dms\nlimit = %d per %dms\n", cool_ms,
		                        limit, per_ms);
		SCOPED(bench) struct bench bench;
		bench_open(&bench, text);
		SCOPED(vec) VEC(int64_t) fired = {0};
		for (int i = 0; i < 60; i++) {
			bool matches = rand_r(&random) % 4;
			int counted = 0, resting = 0;
			VEC_FOR(time_ns, &fired) {
				counted += !per_ms || bench.now_ns - *time_ns < per_ms * MS;
				resting += bench.now_ns - *time_ns < cool_ms * MS;
			}
			bool expected = matches && counted < limit && !resting;
			if (expected)
				vec_push(&fired, bench.now_ns);
			HAPPEN(&bench, mark,
			       .text = trace_writer_string(bench.writer, matches ? "a slow frame" : "fast"));
			assert_int_equal(pass(&bench, 10 + rand_r(&random) % 20 * 10, 0), expected);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(level_fires_once_after_its_hold),
	        cmocka_unit_test(process_narrows_a_rule),
	        cmocka_unit_test(waits_fire_while_they_last_and_across_new_ids),
	        cmocka_unit_test(lost_switches_are_not_a_wait),
	        cmocka_unit_test(request_that_never_ends_fires),
	        cmocka_unit_test(only_a_crash_is_a_crash),
	        cmocka_unit_test(long_spans_fire_whether_or_not_they_end),
	        cmocka_unit_test(cool_down_and_limit_hold_for_any_marks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
