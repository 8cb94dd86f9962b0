#include "query/series.h"
#include "support/answers.h"
#include "support/simulation.h"

// Threads 2 and 3, with the tids 20 and 30.
#define TWO_THREADS \
	"process pid=20 name=a origin=existing\n" \
	"process pid=30 name=b origin=existing\n" \
	"thread process=1 tid=20 origin=existing\n" \
	"thread process=2 tid=30 origin=existing\n"

#define TIMES "SELECT tid, state, switch_out_ns, time_ns, wait_ns, ready_ns, run_ns FROM switches"
#define WAKERS "SELECT wait_ns, ready_ns, waker_kind, waker_tid, waker_stack FROM switches WHERE state != 'running'"

static void a_row_is_a_wait_and_the_run_after_it(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        model_from_text(TWO_THREADS "switch 100 cpu=0 prev=2 next=1 state=sleeping stack=main;nap\n"
	                                    "wakeup 400 cpu=1 wakee=2 thread=3 context=thread stack=main;post\n"
	                                    "switch 450 cpu=5 prev=1 next=2\n"
	                                    "checkpoint 1000");
	assert_sql(model, TIMES, "20|running|0|0|0|0|100\n20|sleeping|100|450|300|50|550\n");
	assert_sql(
	        model,
	        "SELECT cpu, stack, stack_complete, waker_kind, waker_process, waker_pid, waker_tid, waker_thread_key,"
	        "waker_stack FROM switches WHERE wait_ns",
	        "5|app!main;app!nap|1|thread|b|30|30|3|app!main;app!post\n");
	assert_sql_in(model, 50, 420, TIMES, "20|running|0|0|0|0|50\n20|sleeping|100|450|300|20|0\n");
	assert_sql_in(model, 440, 500, TIMES, "20|sleeping|100|450|0|10|50\n");
	assert_sql_in(model, 100, 101, TIMES, "20|sleeping|100|450|1|0|0\n");
}

static void an_unreported_arrival_is_placed_by_cpu_time(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(TWO_THREADS "switch 100 prev=2 next=0 state=ready\n"
	                                                  "thread_state 500 thread=2 state=running ran_ns=370\n"
	                                                  "switch 500 prev=2 next=0 state=sleeping\n"
	                                                  "thread_state 900 thread=2 state=running ran_ns=50\n"
	                                                  "checkpoint 1000");
	assert_sql(model, TIMES,
	           "20|running|0|0|0|0|100\n20|ready|100|130|0|30|370\n20|sleeping|500|850|NULL|NULL|150\n");
}

static void a_wakeup_can_come_before_the_switch_out(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        model_from_text(TWO_THREADS "wakeup 90 wakee=2 thread=3 context=thread stack=early\n"
	                                    "switch 100 prev=2 next=1 state=sleeping\n"
	                                    "switch 120 prev=1 next=2\n"
	                                    "wakeup 190 wakee=2 thread=3 context=thread stack=stale\n"
	                                    "switch 200 prev=2 next=1 state=sleeping\n"
	                                    "wakeup 250 wakee=2 thread=3 context=timer stack=kernel!tick\n"
	                                    "switch 260 prev=1 next=2\n"
	                                    "wakeup 290 wakee=2 thread=3 context=thread stack=stale\n"
	                                    "switch 300 prev=2 next=1 state=ready\n"
	                                    "wakeup 310 wakee=2 thread=3 context=thread stack=stale\n"
	                                    "switch 330 prev=1 next=2\n"
	                                    "wakeup 390 wakee=2 thread=3 context=thread stack=stale\n"
	                                    "switch 400 prev=2 next=1 state=sleeping\n"
	                                    "checkpoint 1000");
	assert_sql(
	        model, WAKERS,
	        "0|20|thread|30|app!early\n50|10|timer|NULL|kernel!tick\n0|30|NULL|NULL|NULL\n600|0|NULL|NULL|NULL\n");
}

static void existing_threads_start_with_the_trace(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(TWO_THREADS "thread tid=40 origin=existing\n"
	                                                  "thread tid=50 origin=existing\n"
	                                                  "thread tid=60 origin=existing\n"
	                                                  "wakeup 4 wakee=4\n"
	                                                  "switch 6 cpu=2 prev=1 next=4\n"
	                                                  "thread_state 10 thread=2 state=sleeping stack=main;pause\n"
	                                                  "thread_state 11 cpu=1 thread=3 state=running\n"
	                                                  "thread_state 12 thread=4 state=sleeping stack=void\n"
	                                                  "thread_state 13 thread=5 state=ready\n"
	                                                  "switch 70 cpu=3 prev=0 next=5\n"
	                                                  "checkpoint 1000");
	assert_sql(
	        model, TIMES " ORDER BY tid",
	        "20|sleeping|0|1000|1000|0|0\n30|running|0|0|0|0|1000\n40|NULL|0|6|4|2|994\n50|ready|0|70|0|70|930\n");
	assert_sql(model, "SELECT tid, cpu, stack FROM switches WHERE stack NOTNULL", "20|NULL|app!main;app!pause\n");
}

static void fork_exec_and_exit_bound_the_rows(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(TWO_THREADS "thread 100 tid=40 origin=fork\n"
	                                                  "wakeup 110 wakee=4 thread=2 context=thread\n"
	                                                  "switch 130 prev=1 next=4\n"
	                                                  "thread_end 200 thread=4\n"
	                                                  "thread 200 tid=40 origin=exec\n"
	                                                  "thread_state 200 thread=5 state=running\n"
	                                                  "thread_end 300 thread=5\n"
	                                                  "switch 350 prev=5 next=1 state=dead\n"
	                                                  "checkpoint 1000");
	assert_sql(model, TIMES, "40|new|100|130|10|20|70\n40|running|200|200|0|0|150\n");
	assert_sql(model, "SELECT thread_key, waker_tid FROM switches", "4|20\n5|NULL\n");
}

static void without_scheduler_events_there_are_no_rows(void **state)
{
	(void)state;
	SCOPED(model) struct model *model = model_from_text(TWO_THREADS "thread 5 origin=fork\nsample 9 thread=4");
	assert_sql(model, TIMES, "");
}

static void lost_events_leave_durations_unknown(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(TWO_THREADS "lost 10 duration_ns=10 cpu=1 affects=2\n"
	                                                  "lost 30 duration_ns=10 cpu=0 affects=1\n"
	                                                  "switch 100 prev=2 next=1 state=sleeping\n"
	                                                  "lost 150 duration_ns=10 cpu=1 affects=2\n"
	                                                  "wakeup 200 wakee=2 thread=3 context=thread\n"
	                                                  "switch 210 prev=1 next=2\n"
	                                                  "lost 250 duration_ns=10 cpu=0 affects=2\n"
	                                                  "switch 300 prev=2 next=1 state=dead\n");
	assert_sql(model, TIMES, "20|running|0|0|0|0|100\n20|sleeping|100|210|NULL|10|NULL\n");
}

static void impossible_sequences_leave_durations_unknown(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(TWO_THREADS "switch 100 prev=2 next=1 state=sleeping\n"
	                                                  "switch 200 prev=1 next=2\n"
	                                                  "switch 300 prev=1 next=3\n"
	                                                  "switch 400 prev=3 next=2 state=blocked\n"
	                                                  "switch 500 prev=3 next=1 state=dead\n");
	assert_sql(model, TIMES,
	           "20|running|0|0|0|0|100\n20|sleeping|100|200|NULL|NULL|NULL\n30|NULL|0|300|0|300|100\n"
	           "20|NULL|NULL|400|NULL|NULL|NULL\n30|blocked|400|NULL|NULL|NULL|NULL\n");
}

static void long_waits_keep_their_length(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(TWO_THREADS "switch 3s prev=2 next=1 state=sleeping\n"
	                                                  "checkpoint 10h");
	assert_pivot(model, "3000000000|35997000000000\n", {"switches"}, .show = "sum(run_ns), sum(wait_ns)");
}

#define RUNS "SELECT tid, run_ns, interrupt_ns, on_cpu_ns FROM switches"

static void interrupts_are_not_charged_to_the_thread(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(TWO_THREADS "interrupt 50 duration_ns=80 own_ns=80 thread=2\n"
	                                                  "switch 100 prev=2 next=1 state=sleeping\n"
	                                                  "interrupt 150 duration_ns=10 own_ns=10 thread=1\n"
	                                                  "switch 200 prev=1 next=3\n"
	                                                  "interrupt 300 duration_ns=40 own_ns=40 thread=3\n"
	                                                  "interrupt 350 duration_ns=140 own_ns=100 thread=3\n"
	                                                  "interrupt 500 duration_ns=99 own_ns=99 thread=3 is_work=1\n"
	                                                  "interrupt 600 duration_ns=20 own_ns=20 thread=3\n"
	                                                  "switch 600 prev=3 next=2 state=dead\n"
	                                                  "interrupt 900 duration_ns=4 own_ns=4 thread=2\n"
	                                                  "checkpoint 1000");
	assert_sql(model, RUNS, "20|50|50|100\n30|240|160|400\n20|396|4|400\n");
	assert_sql_in(model, 500, 600, RUNS " WHERE tid = 30", "30|60|40|100\n");
}

// A quarter of a long run is interrupts. Buckets of any length show that throughout, and lose nothing to rounding.
static void graphs_spread_a_run_over_its_whole_length(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(TWO_THREADS "switch 1000001 prev=1 next=2\n"
	                                                  "interrupt 9ms duration_ns=2ms own_ns=2000000 thread=2\n"
	                                                  "switch 9000001 prev=2 next=1 state=dead\n"
	                                                  "checkpoint 10ms");
	SCOPED(rows) struct rows rows = rows_of(model, "switches", (struct range){0});
	SCOPED(series_index) struct series_index *index = NULL;
	assert_true(series_index_create(&rows, "tid", "sum(run_ns)", &index, &(struct error){0}));
	for (uint32_t most = 1; most < 30000; most *= 3) {
		struct buckets buckets = buckets_over(model_bounds(model), most);
		SCOPED(series_set) struct series_set set;
		series_read(index, buckets, 1, &set);
		int64_t total_ns = 0, step_ns = 1LL << buckets.shift;
		for (uint32_t i = 0; i < buckets.count; i++) {
			total_ns += set.values[i];
			if (i * step_ns > 1000001 && (i + 1) * step_ns < 9000001)
				assert_int_equal(set.values[i], step_ns / 4 * 3);
		}
		assert_int_equal(total_ns, 6000000);
	}
}

static void unrecorded_interrupts_are_unknown(void **state)
{
	(void)state;
	SCOPED(model) struct model *without = model_from_text(TWO_THREADS "switch 100 prev=2 next=1 state=dead\n");
	assert_sql(without, RUNS, "20|100|NULL|100\n");
	SCOPED(model)
	struct model *lossy = model_from_text(TWO_THREADS "lost 10 duration_ns=10 cpu=0 affects=32\n"
	                                                  "interrupt 50 duration_ns=5 own_ns=5 thread=2\n"
	                                                  "switch 100 prev=2 next=3 state=dead\n"
	                                                  "switch 200 prev=3 next=1 state=dead\n");
	assert_sql(lossy, RUNS, "20|95|NULL|100\n30|100|0|100\n");
}

static void priorities_change_between_runs(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        model_from_text(TWO_THREADS "priority 100 thread=2 priority=120 base=120 nice=0 policy=normal\n"
	                                    "switch 100 prev=2 next=1 state=sleeping\n"
	                                    "priority 200 thread=2 priority=120 base=120 nice=0 policy=normal\n"
	                                    "priority 300 thread=2 priority=9 base=120 nice=0 policy=normal donor=3\n"
	                                    "switch 400 prev=1 next=2\n"
	                                    "priority 500 thread=2 priority=120 base=120 nice=0 policy=normal\n"
	                                    "switch 600 prev=2 next=1 state=ready\n"
	                                    "priority 700 thread=2 priority=-1 base=-1 nice=0 policy=deadline\n"
	                                    "switch 700 prev=1 next=2\n"
	                                    "checkpoint 1000");
	assert_sql(model, "SELECT priority FROM switches", "120\n9\n-1\n");
	assert_sql(model, "SELECT time_ns, duration_ns, cause, old_priority, priority, donor_tid FROM priorities",
	           "100|200|initial|NULL|120|NULL\n300|200|inherit|120|9|30\n500|200|restore|9|120|NULL\n"
	           "700|300|policy|120|-1|NULL\n");
}

static struct model *simulate(const struct simulation_options *options, struct range loaded, struct books *books)
{
	int fd = memory_file(NULL, 0);
	struct error err;
	assert_true(simulation_write(options, fd, books, &err));
	return model_from_file(fd, loaded);
}

static struct simulation_options draw_options(uint64_t *random)
{
	return (struct simulation_options){random_next(random), 1 + random_next(random) % 3000,
	                                   1 + random_next(random) % 4, 1 + random_next(random) % 12,
	                                   10 + random_next(random) % 100};
}

static void assert_books(struct model *model, struct range range, const struct books *books)
{
	SCOPED(result) struct result *result = NULL;
	struct error err;
	struct pivot pivot = {{"switches", range},
	                      "thread_key",
	                      "run_ns, ready_ns, wait_ns, sum(waker_thread_key), count, count(run_ns), count(wait_ns)"};
	assert_true(pivot_run(model, &pivot, &result, &err));
	SCOPED(mem) struct thread_books *found = mem_zarray(books->count, sizeof(*found));
	for (size_t row = 0; row < result->row_count; row++) {
		int64_t cells[8];
		for (size_t i = 0; i < COUNT_OF(cells); i++)
			cells[i] = result_get(result, row, i).kind ? result_get(result, row, i).integer : 0;
		assert_in_range(cells[0], THREAD_IDLE + 1, books->count - 1);
		found[cells[0]] = (struct thread_books){cells[1], cells[2], cells[3], cells[4]};
		assert_true(cells[5] == cells[6] && cells[5] == cells[7]);
	}
	for (size_t id = 0; id < books->count; id++) {
		assert_int_equal(found[id].run_ns, books->items[id].run_ns);
		assert_int_equal(found[id].ready_ns, books->items[id].ready_ns);
		assert_int_equal(found[id].wait_ns, books->items[id].wait_ns);
		if (range_is_whole(range))
			assert_int_equal(found[id].woken_by_threads, books->items[id].woken_by_threads);
	}
}

static void sums_agree_with_a_simulated_scheduler(void **state)
{
	(void)state;
	uint64_t random = 1;
	for (int round = 0; round < 150; round++) {
		struct simulation_options options = draw_options(&random);
		options.event_count *= round < 3 ? 100 : 1;
		if (round % 3) {
			options.range.from_ns = (int64_t)(random_next(&random) % (options.event_count * 1000));
			options.range.to_ns = options.range.from_ns + 1 + (int64_t)(random_next(&random) % 2000000);
		}
		SCOPED(vec) struct books books = {0};
		SCOPED(model)
		struct model *model = simulate(&options, round % 3 == 2 ? options.range : (struct range){0}, &books);
		assert_books(model, options.range, &books);
	}
}

// Whatever is still known after a loss is also in the trace that lost nothing.
static void losses_never_cause_wrong_durations(void **state)
{
	(void)state;
	static const char *const queries[] = {
	        "SELECT '<', thread_key, time_ns, run_ns FROM switches WHERE run_ns > 0",
	        "SELECT '<', thread_key, time_ns, ready_ns FROM switches WHERE ready_ns > 0",
	        "SELECT '<', thread_key, switch_out_ns, wait_ns, waker_tid FROM switches WHERE wait_ns > 0"};
	uint64_t random = 2;
	for (int round = 0; round < 60; round++) {
		struct simulation_options options = draw_options(&random);
		options.event_count = 600;
		SCOPED(vec) struct books books = {0}, lossy_books = {0};
		SCOPED(model) struct model *whole = simulate(&options, (struct range){0}, &books);
		options.lost.from_ns = (int64_t)(random_next(&random) % 500000);
		options.lost.to_ns = options.lost.from_ns + 100000;
		SCOPED(model) struct model *lossy = simulate(&options, (struct range){0}, &lossy_books);
		for (size_t i = 0; i < COUNT_OF(queries); i++) {
			SCOPED(mem) char *truth = sql_answer(whole, (struct range){0}, queries[i]);
			SCOPED(mem) char *known = sql_answer(lossy, (struct range){0}, queries[i]);
			for (const char *line = known, *end; (end = strchr(line, '\n')); line = end + 1)
				if (!memmem(truth, strlen(truth), line, end + 1 - line))
					assert_string_equal(line, "a row of the whole trace");
			assert_true(strlen(known) >= strlen(truth) / 4);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_row_is_a_wait_and_the_run_after_it),
	        cmocka_unit_test(an_unreported_arrival_is_placed_by_cpu_time),
	        cmocka_unit_test(a_wakeup_can_come_before_the_switch_out),
	        cmocka_unit_test(existing_threads_start_with_the_trace),
	        cmocka_unit_test(fork_exec_and_exit_bound_the_rows),
	        cmocka_unit_test(without_scheduler_events_there_are_no_rows),
	        cmocka_unit_test(lost_events_leave_durations_unknown),
	        cmocka_unit_test(impossible_sequences_leave_durations_unknown),
	        cmocka_unit_test(long_waits_keep_their_length),
	        cmocka_unit_test(interrupts_are_not_charged_to_the_thread),
	        cmocka_unit_test(graphs_spread_a_run_over_its_whole_length),
	        cmocka_unit_test(unrecorded_interrupts_are_unknown),
	        cmocka_unit_test(priorities_change_between_runs),
	        cmocka_unit_test(sums_agree_with_a_simulated_scheduler),
	        cmocka_unit_test(losses_never_cause_wrong_durations),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
