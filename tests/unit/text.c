#include "support/unit.h"

#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/decimal.h"
#include "base/text.h"

static void check_value(const char *text, enum syntax syntax, const char *expected)
{
	SCOPED(buffer) struct buffer out = {0};
	text_add_value(&out, string_of(text), syntax);
	assert_string_equal(buffer_text(&out), expected);
}

static void escapes_each_syntax(void **state)
{
	(void)state;
	const char *hostile = "a\n\033[2J\"<&\\é\xe2\x82";
	check_value(hostile, SYNTAX_TERMINAL, "a\\n\\x1b[2J\"<&\\é\\xe2\\x82");
	check_value(hostile, SYNTAX_CSV, "\"a\n\\x1b[2J\"\"<&\\é\\xe2\\x82\"");
	check_value(hostile, SYNTAX_JSON, "\"a\\n\\u001b[2J\\\"<&\\\\é\\\\xe2\\\\x82\"");
	check_value(hostile, SYNTAX_XML, "a\\n\\x1b[2J&quot;&lt;&amp;\\é\\xe2\\x82");
	check_value("\xc2\x9b\xe2\x80\xa8", SYNTAX_TERMINAL, "\\u009b\\u2028");
	check_value("\u061c\u200e\u200f\u202a\u202e\u202c\u202c\u2066\u2067\u2068\u2069\u2069\u2069", SYNTAX_TERMINAL,
	            "\\u061c\\u200e\\u200f\\u202a\\u202e\\u202c\\u202c\\u2066\\u2067\\u2068\\u2069\\u2069\\u2069");
	check_value("\xc0\xaf\xed\xa0\x80\xf4\x90\x80\x80", SYNTAX_TERMINAL,
	            "\\xc0\\xaf\\xed\\xa0\\x80\\xf4\\x90\\x80\\x80");
}

static void csv_holds_no_formula(void **state)
{
	(void)state;
	check_value("=1+1", SYNTAX_CSV, "'=1+1");
	check_value(" @SUM(A1)", SYNTAX_CSV, "' @SUM(A1)");
	check_value("-2+3", SYNTAX_CSV, "'-2+3");
	check_value("\t+1", SYNTAX_CSV, "\"'\t+1\"");
	check_value("a;=b", SYNTAX_CSV, "\"a;=b\"");
	check_value("-2.5", SYNTAX_CSV, "-2.5");
	check_value("a=b", SYNTAX_CSV, "a=b");
	check_value("", SYNTAX_CSV, "\"\"");
}

static void check_fitted(const char *text, size_t width, enum cut cut, const char *expected)
{
	SCOPED(buffer) struct buffer out = {0};
	text_add_fitted(&out, string_of(text), width, cut);
	assert_string_equal(buffer_text(&out), expected);
}

static void measures_and_cuts_by_display_width(void **state)
{
	(void)state;
	assert_int_equal(text_width(string_of("日本語")), 6);
	assert_int_equal(text_width(string_of("e\xcc\x81")), 1);
	check_fitted("abcdefgh", 8, CUT_END, "abcdefgh");
	check_fitted("abcdefgh", 5, CUT_END, "abcd…");
	check_fitted("abcdefgh", 5, CUT_MIDDLE, "ab…gh");
	check_fitted("abcdefgh", 5, CUT_START, "…efgh");
	check_fitted("日本語", 4, CUT_END, "日…");
	check_fitted("abc", 0, CUT_END, "");
}

static void make_random_text(struct buffer *text, uint64_t *seed)
{
	static const char *const pieces[] = {"a", " ", "\"", ",", "=", "\\", "<", "日", "é", "\xcc\x81", "😀", "\033"};
	text->count = 0;
	for (uint64_t left = random_next(seed) % 20; left; left--) {
		if (random_next(seed) % 3)
			buffer_add_text(text, pieces[random_next(seed) % COUNT_OF(pieces)]);
		else
			buffer_add_char(text, (char)random_next(seed));
	}
}

static void check_harmless(iconv_t decoder, struct buffer *text, const char *allowed_controls)
{
	uint32_t codes[256];
	char *from = buffer_text(text), *to = (char *)codes;
	size_t left = text->count, room = sizeof(codes);
	assert_int_equal(iconv(decoder, &from, &left, &to, &room), 0);
	for (const uint32_t *code = codes; (const char *)code < to; code++)
		if (*code < ' ' || (*code >= 0x7f && *code < 0xa0))
			assert_true(*code && strchr(allowed_controls, (int)*code));
}

static void any_bytes_become_harmless_and_fit(void **state)
{
	(void)state;
	iconv_t decoder = iconv_open("UTF-32LE", "UTF-8");
	SCOPED(buffer) struct buffer text = {0}, escaped = {0}, fitted = {0};
	for (uint64_t seed = 1, round = 0; round < 20000; round++) {
		make_random_text(&text, &seed);
		enum syntax syntax = round % 4;
		escaped.count = fitted.count = 0;
		text_add_value(&escaped, string_in(&text), syntax);
		check_harmless(decoder, &escaped, syntax == SYNTAX_CSV ? "\n\t" : "");
		if (syntax != SYNTAX_TERMINAL)
			continue;
		size_t width = random_next(&seed) % 30;
		size_t used = text_add_fitted(&fitted, string_in(&escaped), width, random_next(&seed) % 3);
		check_harmless(decoder, &fitted, "");
		assert_int_equal(used, text_width(string_in(&fitted)));
		assert_in_range(used, 0, width);
		if (text_width(string_in(&escaped)) <= width)
			assert_string_equal(buffer_text(&fitted), buffer_text(&escaped));
		else
			assert_true(used + 1 >= width);
	}
	iconv_close(decoder);
}

static void check_digits(uint64_t number)
{
	char ours[DECIMAL_MOST_BYTES + 1], expected[32];
	*put_decimal(ours, number) = '\0';
	snprintf(expected, sizeof(expected), "%" PRIu64, number);
	assert_string_equal(ours, expected);
	*put_seconds(ours, number) = '\0';
	snprintf(expected, sizeof(expected), "%4" PRIu64 ".%09" PRIu64, number / 1000000000, number % 1000000000);
	assert_string_equal(ours, expected);
}

static void digits_match_printf(void **state)
{
	(void)state;
	for (uint64_t power = 1, digits = 0; digits < 20; digits++, power *= 10) {
		check_digits(power - 1);
		check_digits(power);
	}
	check_digits(UINT64_MAX);
	for (uint64_t seed = 2, round = 0; round < 100000; round++)
		check_digits(random_next(&seed) >> round % 64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(escapes_each_syntax),
	        cmocka_unit_test(csv_holds_no_formula),
	        cmocka_unit_test(measures_and_cuts_by_display_width),
	        cmocka_unit_test(any_bytes_become_harmless_and_fit),
	        cmocka_unit_test(digits_match_printf),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
