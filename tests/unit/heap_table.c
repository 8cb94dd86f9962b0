#include "base/buffer.h"
#include "support/answers.h"

#define TWO_PROCESSES "process pid=7\nprocess pid=8\nthread process=1 tid=7\nthread process=2 tid=8\n"
#define FATES "SELECT size, freed_ns, end_ns, lifetime_ns, unfreed, freed_by FROM heap"

enum {
	ADDRESSES = 8,
	STEPS = 300
};

static void blocks_are_paired_within_a_process(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(TWO_PROCESSES "heap_change 10 thread=2 op=malloc address=16 size=1\n"
	                                                    "heap_change 20 thread=3 op=free address=16 frees=1\n"
	                                                    "heap_change 30 thread=3 op=new address=16 size=2\n"
	                                                    "heap_change 40 thread=3 op=realloc address=16 frees=1\n"
	                                                    "heap_change 50 thread=3 op=realloc address=16 size=3\n"
	                                                    "process_end 60 process=1 exit_code=0\ncheckpoint 100");
	assert_sql(model, FATES, "1|NULL|60|NULL|1|exit\n2|40|40|10|0|realloc\n3|NULL|NULL|NULL|3|NULL\n");
}

static void a_failed_realloc_frees_nothing(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model = model_from_text(
	        TWO_PROCESSES "heap_change 10 thread=2 op=malloc address=16 size=1\n"
	                      "heap_change 20 thread=2 op=realloc address=16 frees=1\n"
	                      "heap_change 30 thread=2 op=\"failed realloc\" address=16\n"
	                      "heap_change 40 thread=3 op=\"failed realloc\" address=16\ncheckpoint 100");
	assert_sql(model, FATES, "1|NULL|NULL|NULL|1|NULL\n");
}

static void a_gap_spoils_only_its_own_process_and_past(void **state)
{
	(void)state;
	SCOPED(model)
	struct model *model =
	        model_from_text(TWO_PROCESSES "heap_change 10 thread=2 op=malloc address=16 size=1\n"
	                                      "heap_change 10 thread=3 op=malloc address=16 size=2\n"
	                                      "heap_gap 30 process=1 before_ns=10 after_ns=10\n"
	                                      "heap_change 35 thread=2 op=malloc address=32 size=3\n"
	                                      "heap_change 50 thread=2 op=malloc address=48 size=4\ncheckpoint 100");
	assert_sql(
	        model, FATES,
	        "1|20|20|NULL|NULL|unknown\n2|NULL|NULL|NULL|2|NULL\n3|35|35|NULL|NULL|unknown\n4|NULL|NULL|NULL|4|NULL\n");
}

// A block has its step as its size. `leaks` gets those that are left, and came after the last loss.
static void write_lossy_run(uint64_t seed, struct buffer *text, struct buffer *leaks)
{
	int live[ADDRESSES] = {0}, last_loss = 0;
	buffer_printf(text, TWO_PROCESSES);
	for (int step = 1; step <= STEPS; step++) {
		int address = (int)(random_next(&seed) % ADDRESSES), frees = live[address] != 0;
		live[address] = frees ? 0 : step;
		if (random_next(&seed) % 30)
			buffer_printf(text, "heap_change %d thread=2 op=x address=%d size=%d frees=%d\n", step,
			              address + 1, step, frees);
		else
			buffer_printf(text, "lost %d count=1 affects=%d\n", last_loss = step, LOST_HEAP);
	}
	buffer_printf(text, "checkpoint %d", STEPS);
	for (int address = 0; address < ADDRESSES; address++)
		if (live[address] > last_loss)
			buffer_printf(leaks, "%d\n", live[address]);
}

static void only_certain_leaks_are_leaks(void **state)
{
	(void)state;
	for (uint64_t seed = 1; seed <= 40; seed++) {
		SCOPED(buffer) struct buffer text = {0};
		SCOPED(buffer) struct buffer leaks = {0};
		write_lossy_run(seed, &text, &leaks);
		SCOPED(model) struct model *model = model_from_text(buffer_text(&text));
		assert_sql(model, "SELECT size FROM heap WHERE freed_ns IS NULL OR unfreed > 0 ORDER BY address",
		           buffer_text(&leaks));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(blocks_are_paired_within_a_process),
	        cmocka_unit_test(a_failed_realloc_frees_nothing),
	        cmocka_unit_test(a_gap_spoils_only_its_own_process_and_past),
	        cmocka_unit_test(only_certain_leaks_are_leaks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
