#include <math.h>

#include "base/units.h"
#include "control/provider_filter.h"
#include "record/cycle_clock.h"
#include "support/answers.h"

static void assert_filter(const char *word, const char *expected)
{
	SCOPED(buffer) struct buffer request = {0};
	struct error err;
	if (provider_filter_add(word, PROVIDER_STACKS_IF_ASKED, &request, &err))
		assert_string_equal(buffer_text(&request), expected);
	else
		assert_true(err.usage && strstr(err.text, expected));
}

static void filters_as_people_type_them(void **state)
{
	(void)state;
	assert_filter("provider:Game", "ffffffffffffffff 255 1 Game\n");
	assert_filter("provider:game:0:0", "ffffffffffffffff 255 1 game\n");
	assert_filter("provider: my game* : 0X1F : Warning ", "1f 3 1 my game*\n");
	assert_filter("provider:game:010:4:STACK", "a 4 2 game\n");
	assert_filter("provider:game::verbose", "ffffffffffffffff 5 1 game\n");
	assert_filter("provider::1", "needs a name");
	assert_filter("provider:game:verbose", "NAME::LEVEL");
	assert_filter("provider:game:-1", "is not keywords");
	assert_filter("provider:game:0x10000000000000000", "is not keywords");
	assert_filter("provider:game:1:256", "is not a level");
	assert_filter("provider:game:1:warnign", "did you mean 'warning'");
	assert_filter("provider:game:1:2:stack:more", "only :stack");
}

// The counter's rate changes at each reading, as when NTP steers the clock.
static void cycles_become_the_time_at_which_they_were_read(void **state)
{
	(void)state;
	struct cycle_clock clock = {CHANNEL_CYCLES};
	uint64_t seed = 1, ticks = 1ULL << 50;
	int64_t time_ns = NS_PER_S;
	cycle_clock_add(&clock, ticks, time_ns, 0);
	for (int pass = 0; pass < 1000; pass++) {
		double rate = 0.3 + (double)(random_next(&seed) % 1000) / 1e7;
		uint64_t step = 1000 + random_next(&seed) % 200000000, part = random_next(&seed) % step;
		int64_t step_ns = llround((double)step * rate);
		cycle_clock_add(&clock, ticks + step, time_ns + step_ns, time_ns - 100 * NS_PER_MS);
		assert_true(llabs(cycle_clock_ns(&clock, ticks + part) - time_ns - llround((double)part * rate)) <= 2);
		assert_int_equal(cycle_clock_ns(&clock, ticks), time_ns);
		assert_true(cycle_clock_ns(&clock, ticks - 1) <= time_ns);
		assert_true(cycle_clock_ns(&clock, 0) <= time_ns && cycle_clock_ns(&clock, UINT64_MAX) <= time_ns);
		ticks += step;
		time_ns += step_ns;
	}
	assert_true(clock.points.count < 20);

	// A suspend stops the counter, or resets it.
	cycle_clock_add(&clock, ticks + 1000000, time_ns + 60 * NS_PER_S, time_ns);
	assert_true(cycle_clock_ns(&clock, ticks + 500000) - time_ns < NS_PER_MS);
	cycle_clock_add(&clock, 1000000, time_ns + 120 * NS_PER_S, time_ns);
	assert_true(cycle_clock_ns(&clock, ticks) <= time_ns + 120 * NS_PER_S);
	cycle_clock_cleanup(&clock);
}

static void counters_keep_their_fractions(void **state)
{
	(void)state;
	// The bits are those of 0.25 and -1.5.
	SCOPED(model)
	struct model *model = model_from_text("counter 10 name=a value=0 real=0x3fd0000000000000\n"
	                                      "counter 20 name=a value=-2 real=0xbff8000000000000\n"
	                                      "counter 30 name=a value=7\ncheckpoint 40");
	assert_sql(model, "SELECT value, typeof(value) FROM counters WHERE value < 7.5 ORDER BY value",
	           "-1.5|real\n0.25|real\n7|integer\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(filters_as_people_type_them),
	        cmocka_unit_test(cycles_become_the_time_at_which_they_were_read),
	        cmocka_unit_test(counters_keep_their_fractions),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
