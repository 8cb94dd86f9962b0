#include <sys/stat.h>

#include "support/answers.h"
#include "support/simulation.h"

static void processes_and_threads_have_lifetimes(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(
	        "process origin=existing pid=7 parent_pid=1 name=sh command_line=\"sh -c x\" cgroup=/a\n"
	        "process 100 origin=fork pid=8 parent_pid=7 creator=1 name=sh\n"
	        "process_end 200 process=2\n"
	        "process 200 origin=exec pid=8 parent_pid=7 creator=2 name=x\n"
	        "process_name 250 process=3 name=y\n"
	        "process_end 300 process=3 exit_code=3\n"
	        "process 400 origin=fork pid=8 creator=1 name=sh\n"
	        "process_end 500 process=4 signal=9\n"
	        "thread 200 origin=exec process=3 tid=8 name=x\n"
	        "thread_name 210 thread=2 name=\"a) R 1 (\"\n"
	        "thread_end 300 thread=2\n"
	        "checkpoint 1000");
	assert_sql(model, "SELECT * FROM processes",
	           "sh|7|1|1|NULL|existing|NULL|NULL|NULL|NULL|/a|sh -c x|NULL\n"
	           "sh|8|2|7|1|fork|100|200|NULL|NULL|NULL|NULL|NULL\n"
	           "y|8|3|7|2|exec|200|300|3|NULL|NULL|NULL|NULL\n"
	           "sh|8|4|NULL|1|fork|400|500|NULL|9|NULL|NULL|NULL\n");
	assert_sql(model, "SELECT * FROM threads", "y|8|a) R 1 (|8|3|2|200|300\n");
	assert_sql_in(model, 200, 400, "SELECT process_key FROM processes", "1\n3\n");
}

static void a_mapping_ends_when_it_is_replaced(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text("process pid=7\nprocess pid=8\n"
	                                      "binary name=a.so path=/a.so build_id=ab kind=elf\n"
	                                      "binary name=b.so kind=elf\n"
	                                      "mapping 0 process=1 binary=1 address=0x1000 size=0x2000\n"
	                                      "mapping 5 process=2 binary=2 address=0x1000 size=0x1000\n"
	                                      "mapping 7 process=1 binary=1 address=0x1000 size=0x2000\n"
	                                      "mapping 8 process=1 binary=2 address=0x3000 size=0x1000\n"
	                                      "mapping 9 process=1 binary=2 address=0x2000 size=0x1000\n"
	                                      "process_end 20 process=1");
	assert_sql(model, "SELECT pid, module, start_ns, end_ns, address, size, path, build_id FROM modules",
	           "7|a.so|NULL|9|0x1000|8192|/a.so|ab\n8|b.so|5|NULL|0x1000|4096|NULL|NULL\n"
	           "7|b.so|8|20|0x3000|4096|NULL|NULL\n7|b.so|9|20|0x2000|4096|NULL|NULL\n");
}

static void samples_name_their_frames(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(
	        "thread tid=5\n"
	        "binary name=app kind=elf\nbinary name=vmlinux kind=kernel\n"
	        "frame binary=1 address=0x10\nframe binary=1 address=0x20\n"
	        "frame binary=2 address=0x30\nframe address=0x40\n"
	        "symbol frame=1 function=stale\n"
	        "symbol frame=1 function=main file=a.c line=3\n"
	        "symbol frame=3 function=schedule\n"
	        "symbol frame=1 depth=1 function=\"f<[u8; 4]>\" file=a.h line=9\n"
	        "stack frame=1\nstack parent=2 frame=2\nstack parent=3 frame=3\nstack parent=1 frame=4\n"
	        "sample 1 thread=2 weight_ns=7 stack=2\nsample 2 thread=2 stack=3\n"
	        "sample 3 thread=2 stack=4\nsample 4 thread=2 stack=5\nsample 5 thread=2\n"
	        "sample 6 thread=1 stack=2");
	assert_sql(model, "SELECT in_kernel, module, function, file, line, address, stack_complete, stack FROM samples",
	           "0|app|f<[u8; 4]>|a.h|9|0x10|1|app!main;app!f<[u8\\x3b 4]>\n"
	           "0|app|app+0x20|NULL|NULL|0x20|1|app!main;app!f<[u8\\x3b 4]>;app!app+0x20\n"
	           "1|vmlinux|schedule|NULL|NULL|0x30|1|app!main;app!f<[u8\\x3b 4]>;app!app+0x20;vmlinux!schedule\n"
	           "0|NULL|NULL|NULL|NULL|0x40|0|[incomplete];[unknown]\n"
	           "NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL\n");
	assert_sql_in(model, 2, 4, "SELECT time_ns FROM samples", "2\n3\n");
	assert_sql_in(model, 4, 6, "SELECT time_ns FROM samples", "4\n5\n");
}

static void generated_code_is_named_by_time(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(
	        "binary name=jit kind=jit\n"
	        "frame binary=1 address=0x110\nframe binary=1 address=0x210\nframe binary=1 address=0x220\n"
	        "stack frame=1\nstack parent=2 frame=2\nstack frame=3\n"
	        "jit_code 10 binary=1 address=0x100 size=0x20 function=first\n"
	        "jit_code 50 binary=1 address=0x108 size=0x20 function=second\n"
	        "jit_code 0 binary=1 address=0x200 size=0x20 function=early\n"
	        "jit_code 0 binary=1 address=0x200 size=0x20 function=late\n"
	        "sample 9 stack=2\nsample 49 stack=3\nsample 50 stack=3\nsample 60 stack=2\nsample 70 stack=4");
	assert_sql(model, "SELECT function, stack FROM samples",
	           "first|jit!first\nlate|jit!first;jit!late\nlate|jit!second;jit!late\nsecond|jit!second\n"
	           "jit+0x220|jit!jit+0x220\n");
}

static void ids_that_nothing_defines_are_missing(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text("thread id=4000000000 tid=1\n"
	                                      "thread id=2 tid=5 process=77\n"
	                                      "stack id=2 parent=2 frame=4000000000\n"
	                                      "stack id=4000000000\n"
	                                      "sample 1 thread=4000000000 stack=4000000000\n"
	                                      "sample 2 thread=2 stack=2");
	assert_sql(model, "SELECT tid, pid, stack FROM samples", "NULL|NULL|NULL\n5|NULL|[incomplete];[unknown]\n");
}

static void stats_hold_measures_and_facts(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text("fact name=cpus value=2\nfact name=cpus value=16\n"
	                                      "fact name=host value=007\nfact name=events value=99\n"
	                                      "sample 5\n"
	                                      "lost 10 duration_ns=20 cpu=1 count=4 affects=3 reason=full\n"
	                                      "lost 40 duration_ns=5\n"
	                                      "checkpoint 50 lost_stacks=1\n"
	                                      "checkpoint 90 lost_stacks=2 cpu_ns=8");
	assert_sql(model, "SELECT * FROM stats WHERE name != 'size'",
	           "duration_ns|90\nevents|1\nlost_events|4\nlost_stacks|2\nrecorder_cpu_ns|8\nfinished|1\n"
	           "damaged_parts|0\ncpus|16\nhost|007\n");
	assert_sql(model, "SELECT value > 9, typeof(value) FROM stats WHERE name = 'cpus'", "1|integer\n");
	assert_sql(model, "SELECT * FROM lost", "10|20|1|4|samples,switches|full\n40|5|NULL|NULL|NULL|NULL\n");
	assert_sql_in(model, 25, 35, "SELECT duration_ns FROM lost", "5\n");
}

static int simulated_file(void)
{
	int fd = memory_file(NULL, 0);
	SCOPED(vec) struct books books = {0};
	struct error err;
	assert_true(simulation_write(&(struct simulation_options){1, 150000, 2, 8}, fd, &books, &err));
	return fd;
}

static void damage_shows_as_a_loss(void **state)
{
	(void)state;
	int fd = simulated_file();
	SCOPED(model) struct model *intact = model_from_file(dup(fd), (struct range){0});
	const struct trace_chunk *victim = NULL;
	VEC_FOR(chunk, &intact->trace->chunks)
		if (!victim && chunk->type == &event_types[EVENT_switch] && chunk->first_ns > 1000000)
			victim = chunk;
	if (!victim)
		abort();
	assert_int_equal(pwrite(fd, "damage", 6, (off_t)victim->offset + 1000), 6);
	SCOPED(model) struct model *model = model_from_file(fd, (struct range){0});
	SCOPED(mem) char *expected = mem_printf("%u|switches|damaged file: switch records\n", victim->row_count);
	assert_sql(model, "SELECT count, affects, reason FROM lost", expected);
	assert_sql(model,
	           "SELECT count(*) FROM switches s, lost l WHERE run_ns > 0 AND s.time_ns < l.time_ns + l.duration_ns "
	           "AND s.time_ns + run_ns > l.time_ns",
	           "0\n");
}

static void a_cut_file_is_unfinished(void **state)
{
	(void)state;
	int fd = simulated_file();
	struct stat status;
	assert_int_equal(fstat(fd, &status) || ftruncate(fd, status.st_size * 2 / 3), 0);
	SCOPED(model) struct model *model = model_from_file(fd, (struct range){0});
	assert_sql(model, "SELECT value FROM stats WHERE name = 'finished'", "0\n");
	assert_sql(model, "SELECT count(run_ns) > 16000 FROM switches", "1\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(processes_and_threads_have_lifetimes),
	        cmocka_unit_test(a_mapping_ends_when_it_is_replaced),
	        cmocka_unit_test(samples_name_their_frames),
	        cmocka_unit_test(generated_code_is_named_by_time),
	        cmocka_unit_test(ids_that_nothing_defines_are_missing),
	        cmocka_unit_test(stats_hold_measures_and_facts),
	        cmocka_unit_test(damage_shows_as_a_loss),
	        cmocka_unit_test(a_cut_file_is_unfinished),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
