#include "support/unit.h"

#include <string.h>

#include "record/input/evdev.h"
#include "record/input/shortcut.h"

static void any_spelling_gives_the_usual_one(void **state)
{
	(void)state;
	static const char *const spellings[] = {"ctrl+alt+r", " ALT + Control + R\r\n", "r-ctrl-alt", "Ctrl+Alt+R"};
	struct shortcut_keys keys;
	struct error err;
	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		assert_true(shortcut_parse(spellings[i], &keys, &err));
		assert_string_equal(keys.text, "Ctrl+Alt+R");
		assert_int_equal(keys.key, KEY_R);
		assert_int_equal(keys.modifiers, EVDEV_CTRL | EVDEV_ALT);
	}
	assert_true(shortcut_parse("win+shift+escape", &keys, &err));
	assert_string_equal(keys.text, "Shift+Super+Esc");
	assert_true(shortcut_parse("pause", &keys, &err));
}

static void mistakes_name_their_cause(void **state)
{
	(void)state;
	static const char *const mistakes[][2] = {
	        {"", "has no key"},        {"ctrl+alt", "has no key"},     {"ctrl+r+s", "has two keys"},
	        {"crtl+r", "mean 'Ctrl'"}, {"shift+r", "ordinary typing"},
	};
	for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
		struct error err;
		assert_false(shortcut_parse(mistakes[i][0], &(struct shortcut_keys){0}, &err));
		assert_true(err.usage);
		assert_non_null(strstr(err.text, mistakes[i][1]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(any_spelling_gives_the_usual_one),
	        cmocka_unit_test(mistakes_name_their_cause),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
