#include "support/unit.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "record/io/asked_paths.h"
#include "record/io/call_names.h"
#include "record/io/open_flags.h"

static void joins_what_the_text_alone_decides(void **state)
{
	(void)state;
	static const char *const cases[][3] = {
	        {"/a/b", "c", "/a/b/c"},
	        {"/", "c", "/c"},
	        {"/", "/", "/"},
	        {"/a/b", ".", "/a/b"},
	        {"/a/b", ".//c/./d/", "/a/b/c/d"},
	        {"/a/b", "../c", "/a/c"},
	        {"/a/b", "./../../..", "/"},
	        {"/a/b", "link/../c", "/a/b/link/../c"},
	        {"/jail", "/../etc", "/jail/etc"},
	        {"/a", ".../..x", "/a/.../..x"},
	        {".../end", "../c", ".../end/../c"},
	};
	SCOPED(buffer) struct buffer out = {0};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		path_join(&out, cases[i][0], cases[i][1]);
		assert_string_equal(buffer_text(&out), cases[i][2]);
	}
}

// Going down by one path and then by another leads where going down by both at once does.
static void joining_in_steps_is_joining_at_once(void **state)
{
	(void)state;
	static const char *const pieces[] = {"a", "bc", ".", "./", "...", ".x"};
	uint64_t seed = 4;
	SCOPED(buffer) struct buffer halfway = {0}, stepped = {0}, direct = {0};
	for (int round = 0; round < 2000; round++) {
		SCOPED(buffer) struct buffer asked = {0};
		size_t cut = 0;
		for (uint64_t left = 2 + random_next(&seed) % 6; left--;) {
			cut = !cut || random_next(&seed) % 2 ? asked.count : cut;
			buffer_printf(&asked, "%s/", pieces[random_next(&seed) % COUNT_OF(pieces)]);
		}
		SCOPED(mem) char *first = mem_printf("%.*s", (int)cut, asked.items);
		path_join(&halfway, "/top", first);
		path_join(&stepped, buffer_text(&halfway), buffer_text(&asked) + cut);
		path_join(&direct, "/top", buffer_text(&asked));
		assert_string_equal(buffer_text(&stepped), buffer_text(&direct));
	}
}

static void knows_where_configuration_is(void **state)
{
	(void)state;
	static const char *const inside[] = {"/etc",
	                                     "/etc/hosts",
	                                     "/proc/sys/vm/swappiness",
	                                     "/sys/block",
	                                     "/usr/local/etc/x",
	                                     "/u/me/.config",
	                                     "/root/.config/a/b",
	                                     "/home/me/.gitconfig",
	                                     "/root/.bashrc",
	                                     "/home/me/.ssh/config"};
	static const char *const outside[] = {"/",
	                                      "/etcetera",
	                                      "/proc/sysrq-trigger",
	                                      "/srv/etc/x",
	                                      "/home",
	                                      "/home/.vimrc",
	                                      "/home/me/src",
	                                      "/home/me/.cache/src",
	                                      "/root/.configure/x",
	                                      "/root/.bash_history",
	                                      "/rootless/.bashrc",
	                                      "pipe:[1]"};
	for (size_t i = 0; i < COUNT_OF(inside); i++)
		assert_true(path_is_config(inside[i]));
	for (size_t i = 0; i < COUNT_OF(outside); i++)
		assert_false(path_is_config(outside[i]));
}

static void spells_flags_that_share_bits_once(void **state)
{
	(void)state;
	SCOPED(buffer) struct buffer out = {0};
	open_flags_spell(&out, O_RDWR | O_SYNC | O_TMPFILE | O_CLOEXEC);
	assert_string_equal(buffer_text(&out), "O_RDWR|O_SYNC|O_TMPFILE");
}

static void names_calls_of_both_widths(void **state)
{
	(void)state;
	assert_string_equal(call_name(false, SYS_openat), "openat");
	assert_string_equal(call_name(true, 102), "socketcall");
	assert_string_equal(call_name(false, 335), "uretprobe");
	for (int is_32_bit = 0; is_32_bit < 2; is_32_bit++) {
		assert_string_equal(call_name(is_32_bit, 462), "mseal");
		assert_null(call_name(is_32_bit, 390));
		assert_null(call_name(is_32_bit, UINT32_MAX));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(joins_what_the_text_alone_decides),
	        cmocka_unit_test(joining_in_steps_is_joining_at_once),
	        cmocka_unit_test(knows_where_configuration_is),
	        cmocka_unit_test(spells_flags_that_share_bits_once),
	        cmocka_unit_test(names_calls_of_both_widths),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
