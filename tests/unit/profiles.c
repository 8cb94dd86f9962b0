// Files of settings, profiles, and how they combine with the other options.
#include "control/settings_file.h"
#include "record/choice.h"
#include "support/unit.h"

static bool spell_setting(void *out, const struct setting *setting, struct error *err)
{
	(void)err;
	buffer_printf(out, "%d[%s]%s=%s|", setting->line, setting->section, setting->name ? setting->name : "",
	              setting->value);
	return true;
}

static const char *pick(uint64_t *seed, const char *const *choices, size_t count)
{
	return choices[random_next(seed) % count];
}
#define PICK(seed, ...) pick(seed, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static void a_file_reads_the_same_however_it_was_saved(void **unused)
{
	(void)unused;
	for (uint64_t round = 1; round <= 500; round++) {
		uint64_t seed = round;
		const char *lines[] = {
		        PICK(&seed, "", "# a comment", "; a = b"),
		        PICK(&seed, "max-size=1 M", "Max_Size : 1 M", "MAX SIZE\t=\t'1 M'", "max-size = \"1 M\""),
		        PICK(&seed, "[slow disk]", "[ Slow  Disk ]"),
		        PICK(&seed, "run = a#b x:y=z",
		             "RUN\xc2\xa0=\xc2\xa0"
		             "a#b x:y=z"),
		        "[empty]",
		};
		const char *line_end = PICK(&seed, "\n", "\r\n", "\r");
		SCOPED(buffer) struct buffer text = {0};
		SCOPED(buffer) struct buffer read = {0};
		buffer_add_text(&text, PICK(&seed, "", "\xef\xbb\xbf"));
		for (size_t i = 0; i < COUNT_OF(lines); i++) {
			buffer_printf(&text, "%s%s%s", i ? line_end : "", PICK(&seed, "", "  ", "\t"), lines[i]);
			buffer_add_text(&text, PICK(&seed, "", " \t", " # why", "\t; why"));
		}
		buffer_add_text(&text, PICK(&seed, "", line_end));
		struct error err;
		assert_true(settings_parse("f", text.items, text.count, spell_setting, &read, &err));
		assert_string_equal(buffer_text(&read),
		                    "2[]max-size=1 M|3[slow disk]=|4[slow disk]run=a#b x:y=z|5[empty]=|");
	}
}

static void assert_mistake(const char *text, size_t size, const char *start)
{
	SCOPED(record_options) struct record_options options = {0};
	vec_push(&options.profiles, (struct profile){0});
	struct error err;
	assert_false(profile_parse("my.ini", text, size, options.profiles.items, &err) && choice_check(&options, &err));
	assert_true(err.usage);
	err.text[strlen(start)] = '\0';
	assert_string_equal(err.text, start);
}

static void a_mistake_has_its_file_line_and_cause(void **unused)
{
	(void)unused;
	static const char *const cases[][2] = {
	        {"", "my.ini:1: the profile records nothing"},
	        {"\r\n\r\nsources = disk, swiches", "my.ini:3: unknown source 'swiches': did you mean 'switches'?"},
	        {"[profile]\nsorces = disk", "my.ini:2: unknown setting 'sorces': did you mean 'sources'?"},
	        {"sources = disk,\n  files", "my.ini:2: expected 'name = value'"},
	        {"sources =", "my.ini:1: sources: the list is empty"},
	        {"sources = tracepoint", "my.ini:1: tracepoint is written tracepoint:GROUP:NAME"},
	        {"stacks = samples\nsources = disk", "my.ini:1: stacks are asked for 'samples', which is not recorded"},
	        {"sources = disk\nstacks = disk\nstacks = none", "my.ini:3: the stacks are 'none' and something else"},
	        {"frequency = 0", "my.ini:1: frequency: it must be from 1"},
	        {"frequency = 1k\nfrequency = 2k", "my.ini:2: frequency is set twice"},
	        {"[profile\n", "my.ini:1: the heading lacks its ]"},
	        {"[profile] sources = disk\n", "my.ini:1: a heading must be alone"},
	        {"#\n[rule]\n", "my.ini:2: a profile has no [rule]"},
	        {"= disk", "my.ini:1: the setting has no name"},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_mistake(cases[i][0], strlen(cases[i][0]), cases[i][1]);
	assert_mistake("\xff\xfes\0o\0", 6, "my.ini:1: this is not UTF-8");
}

static void a_long_line_is_read_whole_or_refused(void **unused)
{
	(void)unused;
	SCOPED(mem) char *fits = mem_printf("sources = samples%*s", SETTINGS_MOST_LINE_BYTES - 18, "disk");
	SCOPED(profile) struct profile profile = {0};
	struct error err;
	assert_true(profile_parse("my.ini", fits, strlen(fits), &profile, &err));
	assert_string_equal(profile.sources.items[1].text, "disk");
	SCOPED(mem) char *too_long = mem_printf("\n%sx", fits);
	assert_mistake(too_long, strlen(too_long), "my.ini:2: the line is longer");
}

// `settings` is names and values between spaces.
static void assert_choice(const char *settings, const char *expected)
{
	SCOPED(record_options) struct record_options options = {0};
	SCOPED(mem) char *words = mem_strdup(settings);
	struct error err;
	char *rest;
	for (char *name = strtok_r(words, " ", &rest); name; name = strtok_r(NULL, " ", &rest))
		assert_true(record_options_set(&options, name, strtok_r(NULL, " ", &rest), &err));
	assert_true(choice_check(&options, &err));
	struct source_choice choice = choice_wanted(&options);
	SCOPED(buffer) struct buffer text = {0};
	choice_list(choice.sources, &text);
	buffer_add_char(&text, ' ');
	choice_list(choice.stacks, &text);
	buffer_printf(&text, " %d", (int)options.sample_hz);
	assert_string_equal(buffer_text(&text), expected);
}

static void profiles_add_up_and_options_override_them(void **unused)
{
	(void)unused;
	assert_choice("", "samples,switches,interrupts,disk,hard-faults,memory samples,switches,disk 0");
	assert_choice("sources samples", "samples samples 0");
	assert_choice("sources \"samples\",'power'", "samples,power samples 0");
	assert_choice("profile CPU.Light", "samples,switches,interrupts none 0");
	assert_choice("profile cpu.light profile power.verbose", "samples,switches,interrupts,power switches 0");
	assert_choice("profile power.light sources samples", "samples,switches,interrupts,power samples 0");
	assert_choice("stacks interrupts profile cpu", "samples,switches,interrupts interrupts 0");

	const char text[] = "sources = samples\nstacks = all\nfrequency = 4 kHz\n";
	SCOPED(fd) int fd = memory_file(text, strlen(text));
	static const char *const cases[][3] = {
	        {"profile power.light", "", "samples,switches,interrupts,power samples 4000"},
	        {"", ".light", "samples none 4000"},
	        {"frequency 99", "", "samples samples 99"},
	        {"", " frequency 99", "samples samples 99"},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		SCOPED(mem) char *settings = mem_printf("%s profile /proc/self/fd/%d%s", cases[i][0], fd, cases[i][1]);
		assert_choice(settings, cases[i][2]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
	        cmocka_unit_test(a_mistake_has_its_file_line_and_cause),
	        cmocka_unit_test(a_long_line_is_read_whole_or_refused),
	        cmocka_unit_test(profiles_add_up_and_options_override_them),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
