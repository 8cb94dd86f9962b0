// The containers, the byte reader, and what people type.
#include "support/unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/pairmap.h"
#include "base/strings.h"
#include "base/suggest.h"
#include "base/units.h"

static void quantities_are_read_in_any_case_and_spacing(void **unused)
{
	(void)unused;
	struct error err;
	int64_t value;
	assert_true(parse_duration(" 1.5 S\r\n", &value, &err) && value == 1500 * NS_PER_MS);
	assert_true(parse_duration("2", &value, &err) && value == 2 * NS_PER_S);
	assert_true(parse_duration("86400.000000001s", &value, &err) && value == 86400 * NS_PER_S + 1);
	assert_true(parse_size("64k", &value, &err) && value == 65536);
	assert_true(parse_size("1.5 MiB", &value, &err) && value == 3 << 19);
	assert_true(parse_frequency("8 kHz", &value, &err) && value == 8000);
	const char *wrong[] = {"", "s", "-1s", "1e3", "0x10", "nan", "1.2.3", "5 parsecs", "99999999999999999999h"};
	for (size_t i = 0; i < COUNT_OF(wrong); i++)
		assert_true(!parse_duration(wrong[i], &value, &err) && err.usage);
}

static void quantities_are_shown_with_three_digits(void **unused)
{
	(void)unused;
	assert_string_equal(format_duration(999).text, "999 ns");
	assert_string_equal(format_duration(999999).text, "1.00 ms");
	assert_string_equal(format_duration(12345678901).text, "12.3 s");
	assert_string_equal(format_size(3 << 19).text, "1.50 MiB");
	assert_string_equal(format_count(-123456).text, "-123,456");
	assert_string_equal(format_count(INT64_MIN).text, "-9,223,372,036,854,775,808");
}

static void near_names_are_suggested(void **unused)
{
	(void)unused;
	const char *names[] = {"samples", "switches", "stats"};
	assert_string_equal(suggest_nearest("SAMPELS", names, 3), "samples");
	assert_string_equal(suggest_nearest("swi", names, 3), "switches");
	assert_null(suggest_nearest("heap", names, 3));
}

static void equal_strings_share_an_id(void **unused)
{
	(void)unused;
	SCOPED(strings) struct strings pool = {0};
	uint32_t ids[5000] = {0};
	uint64_t state = 3;
	for (int i = 0; i < 50000; i++) {
		char text[16];
		size_t number = random_next(&state) % COUNT_OF(ids);
		int length = snprintf(text, sizeof(text), "%zu", number);
		assert_int_equal(strings_find(&pool, text, length), ids[number]);
		uint32_t expected = ids[number] ? ids[number] : pool.all.count + 1;
		ids[number] = strings_intern(&pool, text, length);
		assert_int_equal(ids[number], expected);
		assert_string_equal(strings_get(&pool, ids[number]).text, text);
	}
}

static void the_cursor_stops_at_the_end(void **unused)
{
	(void)unused;
	uint64_t state = 4;
	for (int i = 0; i < 1000; i++) {
		SCOPED(buffer) struct buffer bytes = {0};
		uint64_t value = random_next(&state) >> i % 64;
		buffer_add_uleb(&bytes, value);
		struct cursor whole = cursor_over(bytes.items, bytes.count),
		              cut = cursor_over(bytes.items, bytes.count - 1);
		assert_true(cursor_uleb(&whole) == value && !whole.failed && !whole.left);
		cursor_uleb(&cut);
		assert_true(cut.failed && !cursor_u32(&cut));
	}
	struct cursor negative = cursor_over("\x7e", 1);
	assert_int_equal(cursor_sleb(&negative), -2);
}

static void only_regular_files_inside_the_root_open(void **unused)
{
	(void)unused;
	char folder[] = "/tmp/wholetrace-test-XXXXXX";
	assert_non_null(mkdtemp(folder));
	SCOPED(fd) int root = open(folder, O_PATH);
	close(openat(root, "file", O_CREAT | O_WRONLY, 0600));
	assert_false(mkfifoat(root, "pipe", 0600) || symlinkat("/file", root, "in") ||
	             symlinkat("/bin/sh", root, "out"));
	SCOPED(fd) int inside = file_open_regular(root, "/../in");
	assert_true(inside >= 0);
	assert_true(file_open_regular(root, "out") < 0 && errno == ENOENT);
	assert_true(file_open_regular(root, "pipe") < 0 && errno == EINVAL);
	const char *made[] = {"file", "pipe", "in", "out"};
	for (size_t i = 0; i < COUNT_OF(made); i++)
		unlinkat(root, made[i], 0);
	rmdir(folder);
}

static void pairs_keep_their_ids(void **state)
{
	(void)state;
	SCOPED(pairmap) struct pairmap map = {0};
	uint32_t ids[40][4] = {0}, count = 0;
	uint64_t random = 1;
	for (int round = 0; round < 400; round++) {
		uint32_t first = random_next(&random) % 40, second = random_next(&random) % 4;
		assert_int_equal(pairmap_get(&map, first, second), ids[first][second]);
		uint32_t *id = pairmap_slot(&map, first, second);
		assert_int_equal(*id, ids[first][second]);
		ids[first][second] = *id = *id ? *id : ++count;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(quantities_are_read_in_any_case_and_spacing),
	        cmocka_unit_test(quantities_are_shown_with_three_digits),
	        cmocka_unit_test(near_names_are_suggested),
	        cmocka_unit_test(equal_strings_share_an_id),
	        cmocka_unit_test(pairs_keep_their_ids),
	        cmocka_unit_test(the_cursor_stops_at_the_end),
	        cmocka_unit_test(only_regular_files_inside_the_root_open),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
