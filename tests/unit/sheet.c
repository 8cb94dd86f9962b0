#include "support/unit.h"

#include <math.h>

#include "report/outline.h"
#include "report/sheet.h"

// The output stays pending, since it is small.
static void check_sheet(const struct sheet *sheet, enum format format, size_t width, const char *expected)
{
	SCOPED(output) struct output out = {-1, format, width};
	sheet_write(sheet, &out);
	assert_string_equal(buffer_text(&out.pending), expected);
}

static struct result *make_example(void)
{
	struct result *result = result_create(NULL);
	result_add_column(result, "run_ns", TYPE_DURATION);
	result_add_column(result, "name", TYPE_TEXT);
	result_add_column(result, "count", TYPE_COUNT);
	const struct value values[] = {
	        value_integer(1500000),
	        value_text(string_of("日本語")),
	        value_integer(12345),
	        value_integer(MISSING),
	        value_text(string_of("a rather long, long name")),
	        value_integer(-7),
	};
	for (size_t i = 0; i < COUNT_OF(values); i++)
		result_add(result, values[i]);
	return result;
}

static void writes_each_format(void **state)
{
	(void)state;
	SCOPED(result) struct result *result = make_example();
	check_sheet(&(struct sheet){result}, FORMAT_CSV, 20,
	            "run_ns,name,count\n1500000,日本語,12345\n,\"a rather long, long name\",-7\n");
	check_sheet(&(struct sheet){result}, FORMAT_JSON, 20,
	            "[\n{\"run_ns\":1500000,\"name\":\"日本語\",\"count\":12345},\n"
	            "{\"run_ns\":null,\"name\":\"a rather long, long name\",\"count\":-7}\n]\n");
	check_sheet(&(struct sheet){result}, FORMAT_TEXT, WIDTH_UNLIMITED,
	            " run_ns  name                       count\n"
	            "1.50 ms  日本語                    12,345\n"
	            "      -  a rather long, long name      -7\n");
}

static void text_says_what_it_leaves_out(void **state)
{
	(void)state;
	SCOPED(result) struct result *result = make_example();
	check_sheet(&(struct sheet){result, .plain_headings = true, .left_out = 1200}, FORMAT_TEXT, 32,
	            "    run  name              count\n"
	            "1.50 ms  日本語           12,345\n"
	            "      -  a rather long,…      -7\n"
	            "1,200 more rows: --limit all\nshows every row.\n");
	check_sheet(&(struct sheet){result, .advice = "widen"}, FORMAT_TEXT, 26,
	            " run_ns  name\n1.50 ms  日本語\n      -  a rather long, l…\nNo room for count: widen.\n");
}

static void json_keys_are_unique_and_numbers_finite(void **state)
{
	(void)state;
	SCOPED(result) struct result *result = result_create(NULL);
	const double reals[] = {0.1, INFINITY, 1.0 / 3};
	for (size_t i = 0; i < COUNT_OF(reals); i++)
		result_add_column(result, "x", TYPE_ANY);
	for (size_t i = 0; i < COUNT_OF(reals); i++)
		result_add(result, value_real(reals[i]));
	check_sheet(&(struct sheet){result}, FORMAT_JSON, 0,
	            "[\n{\"x\":0.1,\"x_2\":null,\"x_3\":0.3333333333333333}\n]\n");
}

static struct result *make_random(uint64_t *seed)
{
	static const char *const names[] = {"", "a", "new\nline", "日本語のとても長い名前です",
	                                    "\033[31m\xff\xfe cut \xe2"};
	struct result *result = result_create(NULL);
	size_t columns = 1 + random_next(seed) % 12;
	for (size_t i = 0; i < columns; i++)
		result_add_column(result, names[random_next(seed) % COUNT_OF(names)], random_next(seed) % TYPE_FLAG);
	for (size_t left = columns * (random_next(seed) % 6); left; left--) {
		uint64_t pick = random_next(seed);
		result_add(result, pick % 2 ? value_text(string_of(names[pick / 2 % COUNT_OF(names)]))
		                            : value_integer((int64_t)random_next(seed) >> pick / 2 % 64));
	}
	return result;
}

static void no_line_is_wider_than_the_terminal(void **state)
{
	(void)state;
	for (uint64_t seed = 3, round = 0; round < 3000; round++) {
		SCOPED(result) struct result *result = make_random(&seed);
		SCOPED(output) struct output out = {-1, FORMAT_TEXT, 40 + random_next(&seed) % 100};
		sheet_write(&(struct sheet){result, .terse = true}, &out);
		size_t lines = 0;
		for (char *rest = buffer_text(&out.pending); *rest; lines++)
			assert_in_range(text_width(string_of(strsep(&rest, "\n"))), 0, out.width);
		assert_int_equal(lines, result->row_count + 1);
	}
}

static void check_outline(bool chains, const char *depths, const char *expected)
{
	SCOPED(outline) struct outline outline = {chains};
	for (const char *at = depths; *at; at++)
		vec_push(&outline.depths, *at - '0');
	SCOPED(buffer) struct buffer text = {0};
	for (const char *at = depths; *at; at++) {
		outline_add_next(&outline, &text);
		buffer_printf(&text, "%c\n", *at);
	}
	assert_string_equal(buffer_text(&text), expected);
}

static void outlines_show_the_shape(void **state)
{
	(void)state;
	check_outline(false, "0123220", "0\n└ 1\n  ├ 2\n  │ └ 3\n  ├ 2\n  └ 2\n0\n");
	check_outline(true, "0123220", "0\n└ 1\n  ├ 2\n  │ 3\n  ├ 2\n  └ 2\n0\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(writes_each_format),
	        cmocka_unit_test(text_says_what_it_leaves_out),
	        cmocka_unit_test(json_keys_are_unique_and_numbers_finite),
	        cmocka_unit_test(no_line_is_wider_than_the_terminal),
	        cmocka_unit_test(outlines_show_the_shape),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
