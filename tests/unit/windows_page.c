// The maps at the end of docs/windows.md are made from the tables that the code uses. With --print, this prints them.
#include <stdio.h>

#include "base/file.h"
#include "cli/compat/wpr_line.h"
#include "cli/compat/xperf_line.h"
#include "control/windows/built_ins.h"
#include "control/windows/flags.h"
#include "control/windows/providers.h"
#include "support/unit.h"

static void add_heading(struct buffer *out, const char *title, const char *columns)
{
	buffer_printf(out, "\n### %s\n\n| %s |\n|---|", title, columns);
	for (const char *at = columns; (at = strchr(at + 1, '|'));)
		buffer_add_text(out, "---|");
	buffer_add_char(out, '\n');
}

static void add_sources(struct buffer *out, const char *sources)
{
	if (sources && *sources)
		buffer_printf(out, " `%s` |", sources);
	else
		buffer_printf(out, " %s |", sources ? "always" : "no meaning");
}

static void add_flags(struct buffer *out)
{
	add_heading(out, "Kernel flags", "Flag | In a .wprp file | Sources | Records");
	for (const struct kernel_flag *flag = kernel_flags; flag->name; flag++) {
		buffer_printf(out, "| %s | %s |", flag->name, flag->keywords);
		add_sources(out, flag->sources);
		buffer_printf(out, " %s |\n", flag->sources ? flag->about : "");
	}
	add_heading(out, "Kernel groups", "Group | Flags | Sources");
	for (const struct kernel_group *group = kernel_groups; group->name; group++) {
		SCOPED(profile) struct profile profile = {0};
		assert_true(flags_add_kernel(&profile, group->name, &(struct error){0}));
		buffer_printf(out, "| %s | %s | `", group->name, group->flags);
		profile_words_list(&profile.sources, out);
		buffer_add_text(out, "` |\n");
	}
	add_heading(out, "Stack flags", "Source | Flags | Also, in a .wprp file");
	for (const struct stack_flags *row = stack_flags; row->names; row++) {
		buffer_add_char(out, '|');
		add_sources(out, row->source);
		buffer_printf(out, " %s | %s |\n", row->names, row->wpr_names ? row->wpr_names : "");
	}
}

static void add_providers(struct buffer *out)
{
	add_heading(out, "Providers of Windows", "Provider | Sources");
	for (const struct windows_provider *known = windows_providers; known->name; known++) {
		buffer_printf(out, "| %s |", known->name);
		add_sources(out, known->sources);
		buffer_add_char(out, '\n');
	}
	add_heading(out, "Counters", "Counter | Perf event");
	for (const struct windows_counter *known = windows_counters; known->name; known++)
		buffer_printf(out, "| %s | `%s` |\n", known->name, known->event);
}

static void add_profiles(struct buffer *out)
{
	add_heading(out, "Profiles of wpr", "Profile | Sources | With stacks, unless `.light`");
	for (const struct wpr_profile *known = wpr_profiles; known->name; known++) {
		SCOPED(profile) struct profile profile = {0};
		SCOPED(buffer) struct buffer sources = {0};
		wpr_profile_add(known, false, &profile);
		profile_words_list(&profile.sources, &sources);
		buffer_printf(out, "| %s |", known->name);
		if (known->ours)
			buffer_printf(out, " those of `-p %s` |", known->ours);
		else
			add_sources(out, sources.count ? buffer_text(&sources) : NULL);
		buffer_add_char(out, ' ');
		profile_words_list(&profile.stacks, out);
		buffer_add_text(out, " |\n");
	}
}

static void add_options(struct buffer *out, const char *title, const struct tool_option *options)
{
	add_heading(out, title, "Option | Here");
	for (const struct tool_option *option = options; option->name; option++) {
		if (!option->about)
			continue;
		buffer_printf(out, "| `-%s%s", option->name, option->values ? " " : "");
		for (const char *at = option->values; at && *at; at++)
			buffer_printf(out, "%s%c", *at == '|' ? "\\" : "", *at);
		buffer_printf(out, "` | %s%s |\n", option->key == KEY_NO_MEANING ? "No meaning: " : "", option->about);
	}
}

static char *make_maps(void)
{
	struct buffer out = {0};
	add_options(&out, "Options of xperf", xperf_options);
	add_flags(&out);
	add_providers(&out);
	add_options(&out, "Options of wpr", wpr_options);
	add_profiles(&out);
	return buffer_text(&out);
}

static void the_page_ends_with_the_maps(void **unused)
{
	(void)unused;
	SCOPED(buffer) struct buffer page = {0};
	SCOPED(mem) char *maps = make_maps();
	assert_true(file_read_path(TESTS_DIR "/../docs/windows.md", &page, 1 << 20));
	const char *start = strstr(buffer_text(&page), "\n### Options of xperf");
	assert_non_null(start);
	assert_string_equal(start, maps);
}

int main(int count, char **arguments)
{
	if (count > 1 && !strcmp(arguments[1], "--print")) {
		SCOPED(mem) char *maps = make_maps();
		return fputs(maps, stdout) < 0;
	}
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_page_ends_with_the_maps)};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
