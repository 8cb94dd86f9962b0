// Merging: a trace that is cut anywhere and joined again gives the same answers, and each rule on a few events as text.
#include "trace/merge.h"

#include <inttypes.h>

#include "base/file.h"
#include "support/answers.h"
#include "support/simulation.h"
#include "trace/circle.h"
#include "trace/start_time.h"

enum {
	MOST_FILES = 8,
	START_NS = 1000000
};

static struct trace *open_file(int fd)
{
	SCOPED(mem) char *path = mem_printf("/proc/self/fd/%d", fd);
	struct trace *trace;
	assert_true(trace_open(path, &trace, &(struct error){0}));
	return trace;
}

// The merged file, or -1.
static int merge_files(const int *fds, size_t count, struct merge_options options, struct error *err)
{
	struct merge_source sources[MOST_FILES];
	for (size_t i = 0; i < count; i++)
		sources[i] = (struct merge_source){open_file(fds[i]), i ? "b" : "a"};
	SCOPED(fd) int fd = memory_file(NULL, 0);
	bool merged = trace_merge(sources, count, &options, fd, &(struct merge_result){0}, err);
	for (size_t i = 0; i < count; i++)
		trace_close((struct trace *)sources[i].trace);
	return merged ? MOVE_FD(fd) : -1;
}

static int cut_out(int fd, int64_t from_ns, int64_t to_ns)
{
	return merge_files(&fd, 1, (struct merge_options){from_ns, to_ns}, &(struct error){0});
}

struct copy {
	struct trace_writer *writer;
	enum event_id id;
};

static bool copy_event(void *context, const void *event, struct error *err)
{
	(void)err;
	const struct copy *copy = context;
	if (copy->id == EVENT_string) {
		trace_writer_string(copy->writer, ((const struct string_event *)event)->text.text);
	} else if (copy->id == EVENT_process) {
		struct process_event process = *(const struct process_event *)event;
		process.identity = process.id;
		trace_writer_add(copy->writer, copy->id, &process);
	} else if (copy->id == EVENT_thread) {
		struct thread_event thread = *(const struct thread_event *)event;
		thread.identity = thread.id;
		trace_writer_add(copy->writer, copy->id, &thread);
	} else {
		trace_writer_add(copy->writer, copy->id, event);
	}
	return true;
}

// With the identities and facts that a recorder gives.
static int simulate(struct simulation_options options, int64_t *duration_ns_out)
{
	struct error err;
	SCOPED(fd) int plain_fd = memory_file(NULL, 0);
	SCOPED(vec) struct books books = {0};
	assert_true(simulation_write(&options, plain_fd, &books, &err));
	SCOPED(trace) struct trace *trace = open_file(plain_fd);
	int fd = memory_file(NULL, 0);
	SCOPED(trace_writer) struct trace_writer *writer = NULL;
	assert_true(trace_writer_create(fd, &writer, &err));
	for (enum event_id id = 0; id < EVENT_COUNT; id++)
		assert_true(trace_each(trace, id, copy_event, &(struct copy){writer, id}, &err));
	start_time_write(writer, START_NS, -1);
	trace_writer_fact(writer, "recording", "1");
	assert_true(trace_writer_finish(writer, &err));
	*duration_ns_out = trace->duration_ns;
	return fd;
}

static void assert_same_answer(struct model *expected, struct range range, struct model *got, const char *query)
{
	SCOPED(mem) char *answer = sql_answer(expected, range, query);
	assert_true(strchr(answer, '|') && !strstr(answer, "error:") && !strstr(answer, "usage:"));
	assert_sql(got, query, answer);
}

static void pieces_of_a_trace_join_into_it_again(void **state)
{
	static const char *const queries[] = {
	        "select pid, process, start_ns, end_ns, exit_code from processes order by 1, 3, 2",
	        "select tid, pid, thread, start_ns, end_ns from threads order by 1, 4, 3",
	        "select time_ns, cpu, tid, stack from samples order by 1, 2, 3, 4",
	        "select tid, switch_out_ns, time_ns, cpu, state, wait_ns, ready_ns, run_ns from switches order by 1, 2, 3, 5, 8",
	        "select tid, time_ns, waker_tid, stack, waker_stack from switches order by 1, 2, 3, 4, 5",
	        "select name, value from stats where name in ('events', 'duration_ns') union all select 'lost', count(*) from lost",
	};
	(void)state;
	for (uint64_t seed = 1, random = 1; seed <= 12; seed++) {
		int64_t duration_ns;
		SCOPED(fd)
		int whole = simulate((struct simulation_options){seed, seed == 1 ? 40000 : 1500, 1 + seed % 4, 12, 40,
		                                                 .sample_one_in = 5},
		                     &duration_ns);
		// They overlap, and one of them lies within the others.
		int64_t step_ns = duration_ns / 4, cuts[3];
		for (int i = 0; i < 3; i++)
			cuts[i] = START_NS + (i + 1) * step_ns + (int64_t)(random_next(&random) % (step_ns / 2));
		int fds[] = {cut_out(whole, cuts[1] - step_ns / 3, 0), cut_out(whole, cuts[0] - step_ns / 3, cuts[1]),
		             cut_out(whole, 0, cuts[0]), cut_out(whole, cuts[0], cuts[2])};
		SCOPED(model) struct model *expected = model_from_file(dup(whole), (struct range){0});
		SCOPED(model)
		struct model *joined = model_from_file(
		        merge_files(fds, 4, (struct merge_options){0}, &(struct error){0}), (struct range){0});
		for (size_t i = 0; i < COUNT_OF(queries); i++)
			assert_same_answer(expected, (struct range){0}, joined, queries[i]);
		for (size_t i = 0; i < COUNT_OF(fds); i++)
			close(fds[i]);
	}
}

static void the_end_of_a_trace_knows_each_threads_state(void **state)
{
	(void)state;
	for (uint64_t seed = 1, random = 1; seed <= 20; seed++) {
		int64_t duration_ns;
		SCOPED(fd)
		int whole = simulate((struct simulation_options){seed, 1500, 1 + seed % 4, 12, 40}, &duration_ns);
		int64_t from_ns = 1 + (int64_t)(random_next(&random) % (duration_ns / 2));
		SCOPED(model) struct model *expected = model_from_file(dup(whole), (struct range){0});
		SCOPED(model)
		struct model *end = model_from_file(cut_out(whole, START_NS + from_ns, 0), (struct range){0});
		assert_same_answer(expected, (struct range){from_ns}, end,
		                   "select tid, total(run_ns), total(ready_ns), total(wait_ns) from switches "
		                   "group by 1 having total(run_ns) + total(ready_ns) + total(wait_ns) > 0");
	}
}

static int from_text(int64_t start_ns, const char *text)
{
	SCOPED(mem) char *whole = mem_printf("fact name=start_since_boot_ns value=%" PRId64 "\n%s", start_ns, text);
	int fd = memory_file(NULL, 0);
	struct error err;
	assert_string_equal(trace_text_write(whole, fd, &err) ? "" : err.text, "");
	return fd;
}

static struct model *merge_texts(int64_t first_ns, const char *first, int64_t second_ns, const char *second)
{
	SCOPED(fd) int a = from_text(first_ns, first);
	SCOPED(fd) int b = from_text(second_ns, second);
	return model_from_file(merge_files((int[]){a, b}, 2, (struct merge_options){0}, &(struct error){0}),
	                       (struct range){0});
}

#define SERVER \
	"process pid=10 name=server origin=existing identity=5\nthread process=1 tid=10 name=main origin=existing identity=5\n"

static void different_sources_share_their_processes(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        merge_texts(1000,
	                    "fact name=sources value=samples\n" SERVER
	                    "sample 50 thread=2 stack=a!main;a!work\nmark 150 text=both\ncheckpoint 200\n",
	                    1100,
	                    "fact name=sources value=syscalls\n" SERVER
	                    "syscall 70 duration_ns=20 thread=2 name=read stack=a!main\n"
	                    "mark 51 text=both\nmark 60 text=one\ncheckpoint 200\n");
	assert_sql(model, "select count(*), max(process_key) from threads where tid = 10", "1|1\n");
	assert_sql(model, "select time_ns, process, stack from samples", "50|server|a!main;a!work\n");
	assert_sql(model, "select time_ns, duration_ns, process from syscalls", "150|20|server\n");
	assert_sql(model, "select text from marks order by 1", "both\none\n");
	assert_sql(model, "select time_ns, duration_ns, affects from lost", "0|100|syscalls\n200|100|samples\n");
	assert_sql(model, "select value from stats where name = 'sources'", "samples,syscalls\n");
}

static void one_recorder_speaks_for_what_two_saw(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        merge_texts(0,
	                    "fact name=scope value=machine\n" SERVER
	                    "sample 50 thread=2\nsample 150 thread=2\nevent 150 name=free cpu=1\ncheckpoint 200\n",
	                    100,
	                    SERVER "process pid=11 name=other origin=existing\nthread process=2 tid=11\n"
	                           "sample 52 thread=2\nsample 60 thread=3\nsample 150 thread=2\n"
	                           "event 51 name=free cpu=2\nevent 51 name=watts cpu=3\ncheckpoint 200\n");
	assert_sql(model, "select time_ns, pid from samples", "50|10\n150|10\n160|11\n250|10\n");
	assert_sql(model, "select name, cpu from events order by 1", "free|1\nwatts|3\n");
}

static void a_span_that_crosses_a_boundary_is_one_row(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        merge_texts(0,
	                    "fact name=recording value=r\n" SERVER
	                    "syscall 100 duration_ns=30 unfinished=1 thread=2 name=read\ncheckpoint 100\n",
	                    100,
	                    "fact name=recording value=r\n" SERVER "syscall 40 duration_ns=70 thread=2 name=read\n"
	                    "syscall 100 duration_ns=5 unfinished=1 thread=2 name=poll\ncheckpoint 100\n");
	assert_sql(model, "select time_ns, duration_ns, name, unfinished from syscalls",
	           "70|70|read|0\n195|5|poll|1\n");
	assert_sql(model, "select count(*) from lost", "0\n");
}

static void a_gap_shows_until_it_is_filled(void **state)
{
	(void)state;
	SCOPED(fd) int a = from_text(0, SERVER "sample 10 thread=2\ncheckpoint 100\n");
	SCOPED(fd) int b = from_text(100, SERVER "sample 10 thread=2\ncheckpoint 100\n");
	SCOPED(fd)
	int c = from_text(200, "process pid=10 name=reused origin=existing identity=6\nthread process=1 tid=10\n"
	                       "sample 10 thread=2\ncheckpoint 100\n");
	SCOPED(fd) int outer = merge_files((int[]){c, a}, 2, (struct merge_options){0}, &(struct error){0});
	SCOPED(model) struct model *with_gap = model_from_file(dup(outer), (struct range){0});
	assert_sql(with_gap, "select time_ns, duration_ns, count is null from lost", "100|100|1\n");
	SCOPED(model)
	struct model *filled = model_from_file(
	        merge_files((int[]){outer, b}, 2, (struct merge_options){0}, &(struct error){0}), (struct range){0});
	assert_sql(filled, "select count(*) from lost", "0\n");
	assert_sql(filled, "select time_ns, process from samples", "10|server\n110|server\n210|reused\n");
}

#define RUN(time, origin, name, more) "process " #time " pid=10 origin=" #origin " name=" #name " " more "\n"
#define SAMPLED(time, origin) \
	"thread " #time " process=1 tid=10 origin=" #origin "\nsample 70 thread=2\ncheckpoint 100\n"
#define EXITS \
	"thread process=1 tid=10 origin=existing\nsample 10 thread=2\nthread_end 20 thread=2\nprocess_end 20 process=1\n"

// Imported traces have no identities.
static void equal_pids_are_one_process_only_if_they_can_be(void **state)
{
	static const struct {
		const char *first, *second, *samples;
		int64_t second_ns;
	} cases[] = {
	        {RUN(0, existing, a, "identity=1") SAMPLED(0, existing),
	         RUN(0, existing, b, "identity=2") SAMPLED(0, existing), "a|1|2\nb|2|3\n", 200},
	        {RUN(0, existing, a, "command_line=a") SAMPLED(0, existing),
	         RUN(0, existing, b, "command_line=b") SAMPLED(0, existing), "a|1|2\nb|2|3\n", 200},
	        {RUN(0, existing, a, "") SAMPLED(0, existing), RUN(0, existing, a, "") SAMPLED(0, existing),
	         "a|1|2\na|1|2\n", 200},
	        // One fork, seen twice.
	        {RUN(60, fork, a, "") SAMPLED(60, fork), RUN(11, fork, a, "") SAMPLED(11, fork), "a|1|2\na|1|2\n", 50},
	        // The first had ended; the second began later; the first had called exec.
	        {RUN(0, existing, a, "") EXITS "checkpoint 100\n", RUN(0, existing, b, "") SAMPLED(0, existing),
	         "a|1|2\nb|2|3\n", 50},
	        {RUN(0, existing, a, "") SAMPLED(0, existing), RUN(10, fork, b, "") SAMPLED(10, fork), "a|1|2\nb|2|3\n",
	         200},
	        {RUN(0, existing, a, "") EXITS RUN(20, exec, b, "") "thread 20 process=2 tid=10 origin=exec\n"
	                                                            "sample 30 thread=3\ncheckpoint 100\n",
	         RUN(0, existing, b, "") SAMPLED(0, existing), "a|1|2\nb|2|3\nb|2|3\n", 200},
	};
	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(model) struct model *model = merge_texts(0, cases[i].first, cases[i].second_ns, cases[i].second);
		assert_sql(model, "select process, process_key, thread_key from samples", cases[i].samples);
	}
}

static void strangers_are_refused(void **state)
{
	static const char *const cases[][3] = {
	        {"fact name=host value=x", "fact name=host value=y", "one machine"},
	        {"fact name=boot_id value=1", "fact name=boot_id value=2", "different boots"},
	        {"fact name=start_time value=2026-01-01T00:00:00.000000Z",
	         "fact name=start_time value=2026-01-02T00:00:00.000000Z", "different boots"},
	        {"", "fact name=start_since_boot_ns value=soon", "when it began"},
	};
	(void)state;
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(fd) int a = from_text(0, cases[i][0]);
		SCOPED(fd) int b = from_text(0, cases[i][1]);
		struct error err;
		assert_int_equal(merge_files((int[]){a, b}, 2, (struct merge_options){0}, &err), -1);
		assert_non_null(strstr(err.text, cases[i][2]));
	}
}

// Each segment has a mark every 10 ns, in batches of random length.
static void write_segment(struct circle *circle, int64_t number, uint64_t *random)
{
	struct error err;
	struct circle_part part = {circle, number};
	SCOPED(trace_writer) struct trace_writer *writer = NULL;
	assert_true(trace_writer_start(&(struct trace_writer_options){.write = circle_write, .context = &part}, &writer,
	                               &err));
	start_time_write(writer, 1000 * number, -1);
	trace_writer_fact(writer, "recording", "r");
	for (int64_t time_ns = 10; time_ns <= 1000; time_ns += 10) {
		SCOPED(mem) char *text = mem_printf("%" PRId64, 1000 * number + time_ns);
		TRACE_ADD(writer, mark, time_ns, trace_writer_string(writer, text));
		assert_true(random_next(random) % 8 || trace_writer_flush(writer, &err));
	}
	assert_true(trace_writer_finish(writer, &err));
}

static void a_circular_file_holds_its_newest_segments_wherever_the_writing_stops(void **state)
{
	enum {
		FILE_BYTES = 160 << 10
	};
	(void)state;
	SCOPED(fd) int fd = memory_file(NULL, 0);
	SCOPED(circle) struct circle *circle = NULL;
	assert_true(circle_create(fd, FILE_BYTES, &circle, &(struct error){0}));
	for (uint64_t number = 0, random = 1; number < 40; number++) {
		size_t old_size, size;
		SCOPED(mem) char *old = circle_copy(circle, fd, &old_size);
		write_segment(circle, (int64_t)number, &random);
		SCOPED(mem) char *bytes = circle_copy(circle, fd, &size);
		assert_in_range(size, 1, FILE_BYTES);
		// As if the last write had got only so far.
		size_t end = MIN(size, old_size);
		while (end && old[end - 1] == bytes[end - 1])
			end--;
		size_t undone = number < 2 ? 0 : MIN(random_next(&random) % 3000, end);
		memcpy(bytes + end - undone, old + end - undone, undone);
		SCOPED(model) struct model *model = model_from_file(memory_file(bytes, size), (struct range){0});
		SCOPED(mem)
		char *query = mem_printf("select max(0 + text) >= %" PRIu64 ", count(*) >= 100, count(distinct text), "
		                         "count(distinct text - time_ns) from marks",
		                         1000 * number);
		SCOPED(mem)
		char *count = sql_answer(model, (struct range){0}, "select '1|1|' || count(*) || '|1' from marks");
		assert_sql(model, query, count);
	}
	assert_true(circle_has_wrapped(circle));
}

static void forgotten_strings_and_stacks_are_defined_again(void **state)
{
	(void)state;
	struct error err;
	int fd = memory_file(NULL, 0);
	SCOPED(trace_writer) struct trace_writer *writer = NULL;
	assert_true(trace_writer_create(fd, &writer, &err));
	SCOPED(stack_tree) struct stack_tree tree = {writer};
	SCOPED(frame_set) struct frame_set frames = {CODE_ELF, "a"};
	uint32_t outer = stack_tree_frame(&tree, &frames, 1), inner = stack_tree_frame(&tree, &frames, 2);
	uint32_t first = stack_tree_push(&tree, 0, outer);
	for (int round = 0; round < 3; round++) {
		TRACE_ADD(writer, sample, .stack = stack_tree_push(&tree, stack_tree_push(&tree, 0, outer), inner));
		TRACE_ADD(writer, sample, .stack = stack_tree_push(&tree, first, inner));
		TRACE_ADD(writer, mark, .text = trace_writer_string(writer, "again"));
		stack_tree_forget_stacks(&tree);
		trace_writer_forget_strings(writer);
	}
	assert_true(trace_writer_finish(writer, &err));
	SCOPED(model) struct model *model = model_from_file(fd, (struct range){0});
	assert_sql(model, "select stack, count(*) from samples group by 1", "a!a+0x1;a!a+0x2|6\n");
	assert_sql(model, "select text, count(*) from marks group by 1", "again|3\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(pieces_of_a_trace_join_into_it_again),
	        cmocka_unit_test(the_end_of_a_trace_knows_each_threads_state),
	        cmocka_unit_test(different_sources_share_their_processes),
	        cmocka_unit_test(one_recorder_speaks_for_what_two_saw),
	        cmocka_unit_test(a_span_that_crosses_a_boundary_is_one_row),
	        cmocka_unit_test(a_gap_shows_until_it_is_filled),
	        cmocka_unit_test(equal_pids_are_one_process_only_if_they_can_be),
	        cmocka_unit_test(strangers_are_refused),
	        cmocka_unit_test(a_circular_file_holds_its_newest_segments_wherever_the_writing_stops),
	        cmocka_unit_test(forgotten_strings_and_stacks_are_defined_again),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
