// The texts that a boot's story is read from, the boot loader's entries, and the plan.
#include "support/unit.h"

#include "base/units.h"
#include "record/boot/load.h"
#include "record/boot/loader.h"
#include "record/boot/plan.h"
#include "record/boot/story.h"

// "name subject start..end fields" for each event, in milliseconds.
static void assert_story(const struct story *story, const char *expected)
{
	SCOPED(buffer) struct buffer text = {0};
	VEC_FOR(event, &story->events)
		buffer_printf(&text, "%s %s %lld..%lld %s\n", event->name, event->subject, event->start_ns / NS_PER_MS,
		              event->end_ns / NS_PER_MS, event->fields);
	assert_string_equal(buffer_text(&text), expected);
}

static void the_kernels_log_is_moved_to_our_clock(void **state)
{
	(void)state;
	char log[] = "5,0,0,-;Linux version 6.1.0\n"
	             "7,1,400000,-;calling  acpi_init+0x0/0x4a @ 1\n"
	             "7,2,700000,-;initcall acpi_init+0x0/0x4a returned 0 after 300000 usecs\n"
	             "7,3,800000,-;initcall 0xffffffff81000000 returned -19 after 1000 usecs\n"
	             "6,4,1100000,-;Run /init as init process\n"
	             "7,5,1500000,-;probe of 0000:00:02.0 returned 19 after 100000 usecs\n"
	             " SUBSYSTEM=pci\n"
	             "7,6,1600000,-,caller=T9;initcall blk_init+0x0/0x1000 [virtio_blk] returned 0 after 250000 usecs\n"
	             "15,7,1700000,-;initcall forged+0x0/0x1 returned 0 after 1 usecs\n"
	             "14,8,2100000,-;wholetrace: recording this boot from 2000000 us\n"
	             "7,9,3000000,-;initcall recorded+0x0/0x1 [brd] returned 0 after 1000 usecs\n";
	SCOPED(story) struct story story = {0};
	story_read_kernel_log(&story, log, 2 * NS_PER_S);
	assert_story(
	        &story,
	        "initcall acpi_init 300..600 {\"function\":\"acpi_init\",\"module\":null,\"result\":0}\n"
	        "initcall  699..700 {\"function\":null,\"module\":null,\"result\":-19}\n"
	        "probe 0000:00:02.0 1300..1400 {\"device\":\"0000:00:02.0\",\"result\":-19}\n"
	        "initcall blk_init 1250..1500 {\"function\":\"blk_init\",\"module\":\"virtio_blk\",\"result\":0}\n");
	assert_int_equal(story.init_ns, NS_PER_S);
	assert_string_equal(story.facts.items[0].value, "all");
}

#define UNIT(name, after, result, start, active, over) \
	"Result=" result "\nId=" name "\nAfter=" after "\nInactiveExitTimestampMonotonic=" #start \
	"000\nActiveEnterTimestampMonotonic=" #active "000\nInactiveEnterTimestampMonotonic=" #over "000\n\n"

static void startup_has_phases_and_a_critical_chain(void **state)
{
	(void)state;
	char manager[] = "FirmwareTimestampMonotonic=5000000\nLoaderTimestampMonotonic=2000000\n"
	                 "InitRDTimestampMonotonic=0\nUserspaceTimestampMonotonic=1000000\n"
	                 "UnitsLoadFinishTimestampMonotonic=1200000\nFinishTimestampMonotonic=9000000\n";
	// clang-format off
	char units[] =
		UNIT("basic.target", "-.slice", "", 2000, 2000, 0)
		UNIT("slow.service", "basic.target", "success", 2100, 0, 8900)
		UNIT("broken.service", "basic.target", "exit-code", 2100, 0, 2200)
		UNIT("stuck.service", "basic.target", "success", 9500, 0, 0)
		UNIT("never.service", "basic.target", "success", 0, 0, 0)
		UNIT("timers.target", "basic.target", "", 2000, 2000, 0)
		UNIT("multi-user.target", "broken.service slow.service gone.service multi-user.target", "", 8950, 8950, 0);
	// clang-format on
	SCOPED(story) struct story story = {0};
	story_read_startup(&story, manager, units, 11 * NS_PER_S, 21 * NS_PER_S);
	assert_story(&story, "start basic.target 2000..2000 {\"result\":null,\"critical\":1}\n"
	                     "start slow.service 2100..8900 {\"result\":\"success\",\"critical\":1}\n"
	                     "start broken.service 2100..2200 {\"result\":\"exit-code\",\"critical\":0}\n"
	                     "start stuck.service 9500..0 {\"result\":null,\"critical\":0}\n"
	                     "start multi-user.target 8950..8950 {\"result\":null,\"critical\":1}\n"
	                     "phase idle 11000..21000 {}\nphase settling 9000..11000 {}\nphase services 2000..9000 {}\n"
	                     "phase sysinit 1200..2000 {}\nphase systemd 1000..1200 {}\nphase kernel 0..1000 {}\n");
	assert_string_equal(story.facts.items[0].value, "3000000000");
	assert_string_equal(story.facts.items[1].value, "2000000000");
}

#define JOB(id, type, unit, time) \
	"JOB_ID=" #id "\nJOB_TYPE=" type "\nUNIT=" unit "\n_SOURCE_REALTIME_TIMESTAMP=" #time "000\n"
#define DONE "JOB_RESULT=done\n"

static void a_shutdown_begins_with_its_first_stop(void **state)
{
	(void)state;
	// clang-format off
	char journal[] =
		JOB(1, "stop", "earlier.service", 1005000) DONE "\n"
		JOB(2, "stop", "session.scope", 1060000) "\n"
		"_SOURCE_REALTIME_TIMESTAMP=1060100000\n\n"
		JOB(3, "stop", "multi-user.target", 1060200) DONE "\n"
		JOB(4, "stop", "stuck.service", 1060300) "\n"
		JOB(2, "stop", "session.scope", 1063000) "JOB_RESULT=timeout\n\n"
		JOB(5, "stop", "sysinit.target", 1064000) DONE;
	// clang-format on
	SCOPED(story) struct story story = {0};
	assert_false(story_find_shutdown(&story, 65 * NS_PER_S));
	story_read_jobs(&story, journal, 1000 * NS_PER_S);
	assert_true(story_find_shutdown(&story, 65 * NS_PER_S));
	assert_int_equal(story.begin_ns, 59 * NS_PER_S);
	assert_story(&story, "stop earlier.service 5000..5000 {\"result\":\"done\"}\n"
	                     "stop session.scope 60000..63000 {\"result\":\"timeout\"}\n"
	                     "stop multi-user.target 60200..60200 {\"result\":\"done\"}\n"
	                     "stop stuck.service 60300..0 {}\n"
	                     "stop sysinit.target 64000..64000 {\"result\":\"done\"}\n"
	                     "phase sysinit 64000..65000 {}\nphase services 60000..64000 {}\n");
}

static void any_entries_come_back_as_they_were(void **state)
{
	(void)state;
	static const char *const pieces[] = {"linux", "options", " ",  "\t", "\n", "\n", "\r\n",   " /vmlinuz-6",
	                                     " ro",   "\"",      "\\", ";",  "#",  "}",  " single"};
	uint64_t seed = 7;
	size_t changed = 0;
	for (int round = 0; round < 5000; round++) {
		SCOPED(buffer) struct buffer text = {0}, armed = {0}, again = {0}, back = {0};
		for (uint64_t count = random_next(&seed) % 24; count--;)
			buffer_add_text(&text, pieces[random_next(&seed) % COUNT_OF(pieces)]);
		loader_add_words(buffer_text(&text), &armed);
		loader_add_words(buffer_text(&armed), &again);
		loader_remove_words(buffer_text(&again), &back);
		assert_string_equal(buffer_text(&again), buffer_text(&armed));
		assert_string_equal(buffer_text(&back), buffer_text(&text));
		changed += armed.count != text.count;
	}
	assert_true(changed > 100);
}

static void a_plan_that_is_cut_short_is_refused(void **state)
{
	(void)state;
	struct boot_plan plan = boot_plan_default(), read;
	plan.scenario = BOOT_SCENARIO_CYCLE;
	plan.runs = plan.taken = 3;
	SET_TEXT(plan.folder, "/home/a b/#1; \"x\" = y");
	SCOPED(buffer) struct buffer text = {0};
	boot_plan_format(&plan, &text);
	struct error err;
	for (size_t length = 0; length <= text.count; length++) {
		SCOPED(mem) char *cut = mem_checked(strndup(text.items, length));
		assert_int_equal(boot_plan_parse(cut, &read, &err), length >= text.count - 1);
	}
	assert_string_equal(read.folder, plan.folder);
	SCOPED(mem) char *name = boot_plan_file_name(&read, read.taken);
	assert_string_equal(name, "boot_2.wtr");
}

static void one_busy_cpu_among_many_is_not_idle(void **state)
{
	(void)state;
	struct load start = {0};
	assert_true(load_is_idle(start, (struct load){1000, 400, 2000}));
	assert_false(load_is_idle(start, (struct load){1000, 401, 2000}));
	assert_false(load_is_idle(start, (struct load){1000, 1000, 64000}));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(the_kernels_log_is_moved_to_our_clock),
	        cmocka_unit_test(startup_has_phases_and_a_critical_chain),
	        cmocka_unit_test(a_shutdown_begins_with_its_first_stop),
	        cmocka_unit_test(any_entries_come_back_as_they_were),
	        cmocka_unit_test(a_plan_that_is_cut_short_is_refused),
	        cmocka_unit_test(one_busy_cpu_among_many_is_not_idle),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
