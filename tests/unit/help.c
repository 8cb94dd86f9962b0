// How help is cut into parts, and that each command's help has exactly the options that it parses.
#include <dlfcn.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>

#include "cli/compat/wpr_line.h"
#include "cli/compat/xperf_line.h"
#include "cli/help.h"
#include "support/answers.h"

// Each option that getopt_long was given, as " -o= " or " --quiet ", where = means that it takes a value.
static struct buffer parsed;

int getopt_long(int argc, char *const *argv, const char *letters, const struct option *options, int *index)
{
	for (const char *at = letters + strspn(letters, "+:"); *at; at += 1 + (at[1] == ':'))
		buffer_printf(&parsed, " -%c%s ", *at, at[1] == ':' ? "=" : "");
	for (const struct option *option = options; option->name; option++)
		buffer_printf(&parsed, " --%s%s ", option->name, option->has_arg ? "=" : "");
	return ((__typeof__(&getopt_long))dlsym(RTLD_NEXT, "getopt_long"))(argc, argv, letters, options, index);
}

static void ask_for_help(const struct command *command, const char *verb)
{
	char *words[] = {(char *)command->name, verb ? (char *)verb : "--help", verb ? "--help" : NULL, NULL};
	SCOPED(fd) int out = dup(STDOUT_FILENO);
	SCOPED(fd) int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	fflush(stdout);
	dup2(nowhere, STDOUT_FILENO);
	optind = 0;
	int status = command->run(command, verb ? 3 : 2, words);
	fflush(stdout);
	dup2(out, STDOUT_FILENO);
	assert_int_equal(status, EXIT_DONE);
}

// Those that a command reads only to say which other command they belong to.
static bool is_refused(const struct command *command, const char *name)
{
	SCOPED(mem) char *pair = mem_printf("|%s %s|", command->name, name);
	return strstr("|record --shortcut|record --folder|start --only|view -o|view --output|view --format|"
	              "export --format|",
	              pair);
}

static void compare_options(const struct command *command, struct buffer *faults)
{
	SCOPED(help) struct help help = {0};
	help_read_command(&help, command);
	const char *at = buffer_text(&parsed);
	for (char *name; (name = help_next_word(&at, strchr(at, 0))); free(name)) {
		bool has_value = EXCHANGE(*strchrnul(name, '='), 0);
		const struct help_part *option = help_find_option(&help, name);
		if (!strcmp(name, "-h") || !strcmp(name, "--help") || is_refused(command, name))
			continue;
		if (!option || has_value != (*option->value != 0))
			buffer_printf(faults, "%s parses %s, which its help lacks or has otherwise\n", command->name,
			              name);
	}
	VEC_FOR(part, &help) {
		at = part->term;
		for (char *name; help_is_option(part) && (name = help_next_word(&at, part->value)); free(name)) {
			SCOPED(mem) char *word = mem_printf(" %s%s ", name, *part->value ? "=" : "");
			if (!strstr(buffer_text(&parsed), word))
				buffer_printf(faults, "%s does not parse %s as its help has it\n", command->name, name);
		}
	}
}

static void commands_parse_the_options_of_their_help(void **state)
{
	(void)state;
	struct buffer faults = {0};
	for (const struct command *const *command = commands; *command; command++) {
		if (command_is_tool(*command))
			continue;
		bool has_verbs = !strcmp((*command)->name, "boot");
		ask_for_help(*command, has_verbs ? "arm" : NULL);
		if (has_verbs)
			ask_for_help(*command, "stop");
		assert_non_null(strstr(buffer_text(&parsed), " --help "));
		compare_options(*command, &faults);
		buffer_cleanup(&parsed);
	}
	assert_answer(buffer_text(&faults), "");
}

// Their help is made from the tables that they parse by, so what can go wrong is its shape.
static void the_windows_tools_options_are_all_items(void **state)
{
	(void)state;
	extern const struct command xperf_command, wpr_command;
	const struct command *const tools[] = {&xperf_command, &wpr_command};
	const struct tool_option *const tables[] = {xperf_options, wpr_options};
	for (size_t i = 0; i < COUNT_OF(tools); i++) {
		SCOPED(help) struct help help = {0};
		help_read_command(&help, tools[i]);
		for (const struct tool_option *option = tables[i]; option->name; option++) {
			if (option->key == KEY_NO_MEANING || !option->about)
				continue;
			SCOPED(mem) char *name = mem_printf("-%s", option->name);
			const struct help_part *part = help_find_option(&help, name);
			assert_non_null(part);
			assert_string_equal(part->value, option->values ? option->values : "");
			assert_string_equal(part->text, option->about);
		}
	}
}

static void help_is_cut_into_parts(void **state)
{
	(void)state;
	SCOPED(help) struct help help = {0};
	help_read(&help, "Usage: tool A   One way\n"
	                 "       tool B\n\n"
	                 "Some text\nthat goes on:\n"
	                 "  -o, --output FILE  Where it\n"
	                 "                     goes\n"
	                 "      --only         A flag\n"
	                 "  cpu  .x   time\n"
	                 "         --by a|b\n\n"
	                 "  tool A \"x\n"
	                 "          y\"\n");
	struct buffer found = {0};
	VEC_FOR(part, &help)
		buffer_printf(&found, "%d<%s><%s><%s>", part->kind, part->term, help_is_option(part) ? part->value : "",
		              part->text);
	assert_answer(buffer_text(&found), "0<tool A><><One way>0<tool B><><>1<><><Some text that goes on:>"
	                                   "2<-o, --output FILE><FILE><Where it goes>2<--only><><A flag>"
	                                   "2<cpu><><.x: time\n--by a|b>3<><><tool A \"x\n        y\">");
	assert_ptr_equal(help_find_option(&help, "--OUTPUT"), help_find_option(&help, "-o"));
	assert_null(help_find_option(&help, "-O"));
	assert_null(help_find_option(&help, "FILE"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(commands_parse_the_options_of_their_help),
	        cmocka_unit_test(the_windows_tools_options_are_all_items),
	        cmocka_unit_test(help_is_cut_into_parts),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
