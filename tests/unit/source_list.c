// What the recorder takes for granted of the list in record/probe/sources.h.
#include "support/unit.h"

#include "record/choice.h"

static void a_source_needs_only_earlier_ones(void **unused)
{
	(void)unused;
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		assert_int_equal(sources[id]->needs >> id, 0);
}

static void each_name_leads_to_its_own_source(void **unused)
{
	(void)unused;
	for (enum source_id id = 0; id < SOURCE_COUNT; id++)
		if (sources[id]->about)
			assert_int_equal(choice_source(sources[id]->name), id);
}

static void each_record_is_handled_by_the_source_that_lists_it(void **unused)
{
	(void)unused;
#define LIST_SOURCE(name) {true, SOURCE_##name},
#define LIST_RECORD(name) {false, RECORD_##name},
	static const struct {
		bool is_source;
		int id;
	} list[] = {SOURCES(LIST_SOURCE, LIST_RECORD)};
	for (size_t i = 0, last_source = 0; i < COUNT_OF(list); i++) {
		if (list[i].is_source)
			last_source = list[i].id;
		else
			assert_non_null(sources[last_source]->handlers[list[i].id]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_source_needs_only_earlier_ones),
	        cmocka_unit_test(each_name_leads_to_its_own_source),
	        cmocka_unit_test(each_record_is_handled_by_the_source_that_lists_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
