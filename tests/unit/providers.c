#include <inttypes.h>
#include <math.h>
#include <sys/mman.h>

#include "base/units.h"
#include "control/provider_filter.h"
#include "record/programs/cycle_clock.h"
#include "support/answers.h"
#include "trace/reader.h"
#include "trace/stencil.h"
#include "trace/writer.h"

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

static void add_random_event(struct trace_writer *writer, uint64_t *seed, int64_t time_ns, struct buffer *expected)
{
	unsigned count = random_next(seed) % (STENCIL_MOST_NUMBERS + 1);
	int64_t numbers[STENCIL_MOST_NUMBERS];
	SCOPED(buffer) struct buffer text = {0};
	buffer_add(&text, (char[]){0, (char)count}, count ? STENCIL_HEAD_BYTES : 0);
	for (unsigned i = 0; i < count; i++) {
		numbers[i] = (int64_t)random_next(seed) >> random_next(seed) % 64;
		bool is_signed = random_next(seed) % 2;
		buffer_printf(&text, "n%u=%c", i, is_signed ? HOLE_SIGNED : HOLE_UNSIGNED);
		buffer_printf(expected, is_signed ? "n%u=%" PRId64 : "n%u=%" PRIu64, i, numbers[i]);
	}
	buffer_add_char(&text, '.');
	buffer_add_text(expected, ".\n");
	buffer_add(&text, numbers, count * sizeof(*numbers));
	TRACE_ADD(writer, event, .time_ns = time_ns, .fields = {text.items, text.count});
}

static bool add_fields(void *found, const void *event, struct error *err)
{
	(void)err;
	buffer_printf(found, "%s\n", ((const struct event_event *)event)->fields.text);
	return true;
}

static void stencils_come_back_as_text(void **state)
{
	(void)state;
	SCOPED(fd) int fd = memfd_create("trace", MFD_CLOEXEC);
	SCOPED(trace_writer) struct trace_writer *writer = NULL;
	SCOPED(buffer) struct buffer expected = {0};
	struct error err;
	uint64_t seed = 3;
	assert_true(trace_writer_create(fd, &writer, &err));
	for (int64_t time_ns = 0; time_ns < CHUNK_MOST_ROWS + 100; time_ns++)
		add_random_event(writer, &seed, time_ns, &expected);
	assert_true(trace_writer_finish(writer, &err));

	SCOPED(mem) char *path = mem_printf("/proc/self/fd/%d", fd);
	SCOPED(trace) struct trace *trace = NULL;
	SCOPED(buffer) struct buffer found = {0};
	assert_true(trace_open(path, &trace, &err) && trace_each(trace, EVENT_event, add_fields, &found, &err));
	assert_string_equal(buffer_text(&found), buffer_text(&expected));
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
	        cmocka_unit_test(stencils_come_back_as_text),
	        cmocka_unit_test(counters_keep_their_fractions),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
