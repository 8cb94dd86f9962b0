// The small steps of reading text.
#include "support/unit.h"

#include "base/parse.h"

static void starts_and_ends_are_found(void **unused)
{
	(void)unused;
	assert_true(starts_with("disk:a", "disk:") && starts_with("disk", "") && !starts_with("dis", "disk"));
	assert_true(starts_with_any_case("DISK", "di") && !starts_with("DISK", "di"));
	assert_true(ends_with("a.cold", ".cold") && !ends_with("old", ".cold") && !ends_with("a.cold.1", ".cold"));
	assert_true(starts_with_one_of("bc", (const char *[]){"a", "b"}, 2));
	assert_false(starts_with_one_of("bc", (const char *[]){"a", "b"}, 1));
	assert_string_equal(after_start("pid 7", "pid "), "7");
	assert_null(after_start("pi", "pid "));
}

static void white_space_is_trimmed_at_both_ends(void **unused)
{
	(void)unused;
	assert_string_equal(trim((char[]){" \ta b\r\n"}), "a b");
	assert_string_equal(trim((char[]){" \n"}), "");
	struct string part = trimmed_part(" ab c", 4);
	assert_true(part.length == 2 && *part.text == 'a');
}

static void whole_numbers_are_decimal_or_hex_and_in_range(void **unused)
{
	(void)unused;
	int64_t number;
	uint64_t bits;
	assert_true(parse_whole(" 010\r", 10, 10, &number) && number == 10);
	assert_true(parse_whole("0X1f", 0, 99, &number) && number == 31);
	assert_true(parse_unsigned("0xffffffffffffffff", &bits) && bits == UINT64_MAX);
	assert_false(parse_unsigned("18446744073709551616", &bits));
	const char *wrong[] = {"", " ", "-1", "+ 1", "0x", "1 2", "1.0", "1k", "0", "100", "0xffffffffffffffff"};
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_false(parse_whole(wrong[i], 1, 99, &number));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(starts_and_ends_are_found),
	        cmocka_unit_test(white_space_is_trimmed_at_both_ends),
	        cmocka_unit_test(whole_numbers_are_decimal_or_hex_and_in_range),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
