#include "report/causes_search.h"
#include "support/answers.h"
#include "support/simulation.h"

// Threads 2, 3 and 4, with the tids 20, 30 and 40. The first is the command, and runs on CPU 0.
#define THREE \
	"fact name=command_pid value=20\n" \
	"process pid=20 name=a origin=existing\n" \
	"process pid=30 name=b origin=existing\n" \
	"process pid=40 name=c origin=existing\n" \
	"thread process=1 tid=20 origin=existing\n" \
	"thread process=2 tid=30 origin=existing\n" \
	"thread process=3 tid=40 origin=existing\n" \
	"thread_state cpu=0 thread=2 state=running\n"

#define PATH(more) "SELECT time_ns, duration_ns, kind, process" more " FROM critical_path"

#define assert_path(events, query, expected) \
	do { \
		SCOPED(model) struct model *model = model_from_text(events); \
		assert_sql(model, query, expected); \
	} while (0)

static void a_waker_counts_only_while_the_wait_lasts(void **state)
{
	(void)state;
	assert_path(THREE "thread_state thread=3 state=sleeping stack=accept\n"
	                  "thread_state thread=4 state=sleeping stack=nap\n"
	                  "switch 100 cpu=0 prev=2 next=1 state=sleeping stack=ask\n"
	                  "wakeup 300 wakee=4 thread=1 context=timer\n"
	                  "switch 310 cpu=1 prev=1 next=4\n"
	                  "wakeup 400 wakee=3 thread=4 context=thread\n"
	                  "switch 450 cpu=1 prev=4 next=3 state=sleeping\n"
	                  "wakeup 600 wakee=2 thread=3 context=thread\n"
	                  "switch 600 cpu=0 prev=1 next=2\n"
	                  "checkpoint 1000",
	            PATH(", depth, behind_process, waiter_stack, subject_stack"),
	            "0|100|running|a|0|NULL|NULL|NULL\n100|200|timer|c|2|NULL|app!accept|app!ask\n"
	            "300|10|ready|c|2|idle|app!accept|app!ask\n310|90|running|c|2|NULL|app!accept|app!ask\n"
	            "400|50|ready|b|1|c|app!ask|app!ask\n450|150|running|b|1|NULL|app!ask|app!ask\n"
	            "600|400|running|a|0|NULL|NULL|NULL\n");
}

static void a_wakeup_before_the_switch_out_is_no_wait(void **state)
{
	(void)state;
	assert_path(THREE "wakeup 90 wakee=2 thread=3 context=thread\n"
	                  "switch 100 cpu=0 prev=2 next=0 state=sleeping\n"
	                  "switch 150 cpu=0 prev=0 next=2\n"
	                  "checkpoint 200",
	            PATH(", outside"), "0|100|running|a|0\n100|50|ready|a|1\n150|50|running|a|0\n");
}

#define WOKEN(stack, wakeup, more) \
	THREE "thread_state cpu=1 thread=3 state=running\n" \
	      "switch 100 cpu=0 prev=2 next=1 state=blocked stack=" stack "\n" \
	      "wakeup 500 cpu=1 wakee=2 " wakeup "\n" \
	      "switch 500 cpu=0 prev=1 next=2\n" more "\ncheckpoint 600"
#define WAITS \
	"SELECT duration_ns, kind, process, op, object, outside FROM critical_path WHERE time_ns BETWEEN 100 AND 499"
#define REQUEST(thread) "disk_io 450 duration_ns=300 is_request=1 issued=1 op=read path=/db thread=" #thread

static void a_softirq_is_followed_only_to_its_sender(void **state)
{
	(void)state;
	assert_path(WOKEN("recv", "thread=3 context=softirq by_sender=1", ""), WAITS, "400|running|b|NULL|NULL|0\n");
	assert_path(WOKEN("recv", "thread=0 context=softirq by_sender=1", ""), WAITS, "400|network|a|NULL|NULL|1\n");
	assert_path(WOKEN("recv", "thread=3 context=softirq stack=kernel!net_rx_action;kernel!process_backlog",
	                  "network 510 duration_ns=420 thread=2 op=receive remote=192.0.2.1:80"),
	            WAITS, "400|network|a|receive|192.0.2.1:80|0\n");
	assert_path(WOKEN("poll", "thread=3 context=softirq stack=kernel!net_rx_action",
	                  "network 530 duration_ns=10 thread=2 op=receive remote=192.0.2.1:80"),
	            WAITS, "400|network|a|receive|192.0.2.1:80|0\n");
	assert_path(WOKEN("read", "thread=3 context=irq stack=kernel!keyboard", ""), WAITS,
	            "400|interrupt|a|NULL|NULL|0\n");
}

static void a_wait_for_a_disk_has_its_request(void **state)
{
	(void)state;
	assert_path(WOKEN("kernel!io_schedule", "thread=3 context=irq", REQUEST(2)), WAITS, "400|disk|a|read|/db|0\n");
	assert_path(WOKEN("read", "thread=3 context=irq stack=kernel!bio_endio", REQUEST(4)), WAITS,
	            "400|disk|a|read|/db|0\n");
	// A worker that passes the completion on is to blame only from then.
	assert_path(WOKEN("kernel!io_schedule", "thread=3 context=thread", REQUEST(2)), WAITS,
	            "350|disk|a|read|/db|0\n50|running|b|NULL|NULL|0\n");
	assert_path(WOKEN("kernel!jbd2_log_wait_commit", "thread=0 context=thread", ""), WAITS,
	            "400|disk|a|NULL|NULL|1\n");
	assert_path(WOKEN("kernel!io_schedule", "context=irq", "fault 510 duration_ns=420 hard=1 thread=2 path=/lib"),
	            WAITS, "400|fault|a|NULL|/lib|0\n");
	// A request that happens to end during a wait for something else is not its cause.
	assert_path(WOKEN("kernel!futex_wait", "thread=0 context=thread", REQUEST(2)), WAITS,
	            "400|outside|a|NULL|NULL|1\n");
}

// It times out at 200 and 300, and is woken at 500.
#define RETRIED(first, between, later) \
	THREE "thread_state cpu=1 thread=3 state=running\n" \
	      "switch 100 cpu=0 prev=2 next=1 state=sleeping stack=" first "\n" \
	      "wakeup 200 wakee=2 context=timer\nswitch 200 cpu=0 prev=1 next=2\n" between "\n" \
	      "switch 210 cpu=0 prev=2 next=1 state=sleeping stack=" later "\n" \
	      "wakeup 300 wakee=2 context=timer\nswitch 300 cpu=0 prev=1 next=2\n" \
	      "switch 310 cpu=0 prev=2 next=1 state=sleeping stack=" later "\n" \
	      "wakeup 500 wakee=2 thread=3 context=thread\nswitch 500 cpu=0 prev=1 next=2\ncheckpoint 600"

static void timeouts_belong_to_the_wait_that_they_interrupt(void **state)
{
	(void)state;
	const char *timers = "SELECT time_ns FROM critical_path WHERE kind = 'timer'";
	assert_path(RETRIED("lock", "", "lock"), timers, "");
	assert_path(RETRIED("pause", "", "lock"), timers, "100\n");
	assert_path(RETRIED("poll", "wakeup 205 wakee=4 thread=2 context=thread", "poll"), timers, "100\n");
	assert_path(RETRIED("kernel!do_nanosleep", "", "kernel!do_nanosleep"), timers, "100\n210\n");
}

static void what_is_missing_is_not_guessed(void **state)
{
	(void)state;
	assert_path(WOKEN("lock", "thread=3 context=thread", "lost 200 duration_ns=10 cpu=5 affects=2"), WAITS,
	            "400|unknown|a|NULL|NULL|0\n");
	assert_path(THREE "switch 100 cpu=0 prev=2 next=1 state=sleeping\ncheckpoint 300", PATH(""),
	            "0|100|running|a\n100|200|unfinished|a\n");
}

static void threads_that_wake_each_other_at_once_are_unknown(void **state)
{
	(void)state;
	assert_path(THREE "thread_state thread=3 state=sleeping\n"
	                  "switch 100 cpu=0 prev=2 next=1 state=sleeping\n"
	                  "wakeup 500 wakee=2 thread=3 context=thread\n"
	                  "wakeup 500 wakee=3 thread=2 context=thread\n"
	                  "switch 500 cpu=0 prev=1 next=2\n"
	                  "switch 500 cpu=1 prev=1 next=3\n"
	                  "checkpoint 600",
	            PATH(""), "0|100|running|a\n100|400|unknown|b\n500|100|running|a\n");
}

static void a_quota_lasts_until_the_next_period(void **state)
{
	(void)state;
#define THROTTLED(previous) \
	THREE "switch 100 cpu=0 prev=2 next=1 state=ready\n" \
	      "throttle 101 cpu=0 thread=2 cgroup=/web refill_ns=299\n" \
	      "switch 500 cpu=0 prev=" previous " next=2\ncheckpoint 600"
	assert_path(THROTTLED("0"), WAITS, "300|throttled|a|NULL|/web|0\n100|ready|a|NULL|NULL|1\n");
	assert_path(THROTTLED("1"), WAITS, "400|throttled|a|NULL|/web|0\n");
}

// The parent forks a long job at 100, which calls exec at 200 and ends at 800. Meanwhile it collects a short one.
#define JOBS(ending) \
	"fact name=command_pid value=20\n" \
	"process pid=20 name=make origin=existing\n" \
	"process pid=30 parent_pid=20 name=short origin=existing\n" \
	"process 100 pid=40 parent_pid=20 creator=1 name=forked origin=fork\n" \
	"process 200 pid=40 parent_pid=20 creator=3 name=long origin=exec\n" \
	"thread process=1 tid=20 origin=existing\n" \
	"thread process=2 tid=30 origin=existing\n" \
	"thread 100 process=3 tid=40 origin=fork\n" \
	"thread 200 process=4 tid=40 origin=exec\n" \
	"thread_state cpu=0 thread=2 state=running\n" \
	"thread_state cpu=1 thread=3 state=running\n" \
	"wakeup 110 wakee=4 thread=2 context=thread\n" \
	"switch 110 cpu=2 prev=1 next=4\n" \
	"switch 150 cpu=0 prev=2 next=1 state=sleeping\n" \
	"thread_end 200 thread=4\nprocess_end 200 process=3\n" \
	"thread_state 200 cpu=2 thread=5 state=running\n" \
	"wakeup 500 wakee=2 thread=3 context=thread\n" \
	"switch 500 cpu=0 prev=1 next=2\n" \
	"switch 510 cpu=0 prev=2 next=1 state=sleeping\n" \
	"thread_end 800 thread=5\nprocess_end 800 process=4 " ending "\n" \
	"wakeup 810 wakee=2 thread=5 context=thread\n" \
	"switch 810 cpu=0 prev=1 next=2\n" \
	"checkpoint 900"

static void a_finished_child_counts_from_its_fork(void **state)
{
	(void)state;
	assert_path(JOBS("exit_code=0"), PATH(""),
	            "0|110|running|make\n110|90|running|forked\n200|610|running|long\n810|90|running|make\n");
	assert_path(JOBS("signal=15"), PATH(""),
	            "0|150|running|make\n150|350|running|short\n500|10|running|make\n510|300|running|long\n"
	            "810|90|running|make\n");
}

static void parts_neither_cut_a_stretch_nor_lose_a_child(void **state)
{
	(void)state;
	const char *const traces[] = {JOBS("exit_code=0"), WOKEN("nap", "context=timer", "")};
	for (size_t i = 0; i < COUNT_OF(traces); i++) {
		SCOPED(model) struct model *model = model_from_text(traces[i]);
		SCOPED(evidence) struct evidence *evidence = NULL;
		SCOPED(vec) struct question question = {0};
		SCOPED(causes) struct causes causes = {model};
		struct error err;
		assert_true(evidence_gather(model, &evidence, &err) &&
		            question_add_recorded(&question, model, (struct range){0}));
		causes_search(evidence, &question, 8, &causes);
		assert_int_equal(causes.all.items->count, 1);
		assert_int_equal(causes.all.items->longest.from_ns, i ? 100 : 200);
		assert_int_equal(causes.all.items->longest.length_ns, i ? 400 : 610);
	}
}

static void a_sample_stands_for_the_running_near_it(void **state)
{
	(void)state;
	assert_path(THREE "sample 100 thread=2 weight_ns=100 stack=parse\n"
	                  "sample 1000 thread=2 weight_ns=100 stack=draw\n"
	                  "switch 1050 cpu=0 prev=2 next=1 state=sleeping\ncheckpoint 1050",
	            "SELECT stack, sum(duration_ns) FROM critical_path GROUP BY 1",
	            "NULL|500\napp!draw|450\napp!parse|100\n");
}

// Each thread sleeps until the next one wakes it.
static void a_chain_can_be_thousands_long(void **state)
{
	(void)state;
	enum {
		LAST = 20001
	};
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_text(&text, "fact name=command_pid value=2\nprocess pid=2 origin=existing\n");
	for (int id = 2; id <= LAST; id++)
		buffer_printf(&text, "thread process=1 tid=%d origin=existing\nthread_state thread=%d state=sleeping\n",
		              id, id);
	for (int id = LAST, now = 1000; id >= 2; id--, now += 10)
		buffer_printf(&text,
		              "wakeup %d wakee=%d thread=%d context=%s\nswitch %d prev=%d next=%d state=sleeping\n",
		              now, id, id < LAST ? id + 1 : 1, id < LAST ? "thread" : "timer", now,
		              id < LAST ? id + 1 : 1, id);
	assert_path(buffer_text(&text), "SELECT duration_ns, kind, tid, depth FROM critical_path WHERE time_ns = 0",
	            "1000|timer|20001|19999\n");
}

struct totals {
	int64_t now_ns, run_ns, ready_ns, unknown_ns;
};

static void add_stretch(void *context, const struct stretch *stretch)
{
	struct totals *totals = context;
	assert_int_equal(stretch->to_ns, totals->now_ns);
	assert_true(stretch->from_ns < stretch->to_ns);
	int64_t length_ns = stretch->to_ns - (totals->now_ns = stretch->from_ns);
	totals->unknown_ns += stretch->blame.kind == CAUSE_UNKNOWN ? length_ns : 0;
	totals->run_ns += !stretch->waiter_count && stretch->blame.kind == CAUSE_RUNNING ? length_ns : 0;
	totals->ready_ns += !stretch->waiter_count && stretch->blame.kind == CAUSE_READY ? length_ns : 0;
}

static void check_parts(struct model *model, const struct evidence *evidence, const struct question *question)
{
	SCOPED(causes) struct causes whole = {model}, parted = {model};
	causes_search(evidence, question, 1, &whole);
	causes_search(evidence, question, 7, &parted);
	assert_int_equal(whole.elapsed_ns, question_elapsed_ns(question));
	assert_memory_equal(whole.by_kind_ns, parted.by_kind_ns, sizeof(whole.by_kind_ns));
	assert_int_equal(whole.all.count, parted.all.count);
	VEC_FOR(cause, &whole.all) {
		const struct cause *twin = &parted.all.items[cause - whole.all.items];
		assert_int_equal(cause->time_ns, twin->time_ns);
	}
}

static void check_simulation(const struct simulation_options *options)
{
	int fd = memory_file("", 0);
	SCOPED(vec) struct books books = {0};
	struct error err;
	assert_true(simulation_write(options, fd, &books, &err));
	SCOPED(model) struct model *model = model_from_file(fd, options->range);
	SCOPED(evidence) struct evidence *evidence = NULL;
	assert_true(evidence_gather(model, &evidence, &err));
	for (uint32_t id = THREAD_IDLE + 1; id < books.count; id++) {
		SCOPED(vec) struct question question = {0};
		question_add_thread(&question, model, id, false, options->range);
		if (!question.count)
			continue;
		struct totals totals = {question.items->to_ns};
		path_walk(evidence, &question, add_stretch, &totals);
		assert_int_equal(totals.now_ns, question.items->from_ns);
		check_parts(model, evidence, &question);
		if (options->lost.to_ns || options->change_one_in)
			continue;
		assert_int_equal(totals.unknown_ns, 0);
		assert_int_equal(totals.run_ns, books.items[id].run_ns);
		assert_int_equal(totals.ready_ns, books.items[id].ready_ns);
	}
}

static void any_path_covers_its_time_and_agrees_with_the_books(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 48; seed++)
		check_simulation(&(struct simulation_options){
		        seed, 3000, 1 + seed % 5, 6 + seed % 20, .change_one_in = seed & 2 ? 30 : 0,
		        .range = {seed & 1 ? 1000000 : 0, seed & 1 ? 3000000 : 0},
		        .lost = {2000000, seed & 4 ? 2200000 : 0}, .sample_one_in = 10});
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_waker_counts_only_while_the_wait_lasts),
	        cmocka_unit_test(a_wakeup_before_the_switch_out_is_no_wait),
	        cmocka_unit_test(a_softirq_is_followed_only_to_its_sender),
	        cmocka_unit_test(a_wait_for_a_disk_has_its_request),
	        cmocka_unit_test(timeouts_belong_to_the_wait_that_they_interrupt),
	        cmocka_unit_test(what_is_missing_is_not_guessed),
	        cmocka_unit_test(threads_that_wake_each_other_at_once_are_unknown),
	        cmocka_unit_test(a_quota_lasts_until_the_next_period),
	        cmocka_unit_test(a_finished_child_counts_from_its_fork),
	        cmocka_unit_test(parts_neither_cut_a_stretch_nor_lose_a_child),
	        cmocka_unit_test(a_sample_stands_for_the_running_near_it),
	        cmocka_unit_test(a_chain_can_be_thousands_long),
	        cmocka_unit_test(any_path_covers_its_time_and_agrees_with_the_books),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
