#include "cli/complete.h"

#include <stdio.h>

#include "cli/compat/xperf_process.h"
#include "cli/suggestions.h"

static bool is_command(const struct suggestions *all, const char *name)
{
	return !strcmp(all->command->name, name);
}

static void read_topic(struct suggestions *all, const char *topic)
{
	SCOPED(buffer) struct buffer text = {0};
	xperf_process_help(topic, &text);
	help_read(&all->help, buffer_text(&text));
}

// With -i, xperf has other options, and each action adds its own.
static void read_options(struct suggestions *all, char *const *words, size_t count)
{
	const char *action = NULL;
	bool has_input = false;
	for (size_t i = 0; is_command(all, "xperf") && i + 1 < count; i++) {
		has_input |= !strcasecmp(words[i], "-i");
		action = !strcasecmp(words[i], "-a") && i + 2 < count ? words[i + 1] : action;
	}
	if (action)
		read_topic(all, action);
	if (has_input)
		read_topic(all, "processing");
	else
		help_read_command(&all->help, all->command);
	if (!has_input && is_command(all, "xperf"))
		help_read(&all->help, "  -i FILE  Report on this trace");
}

static bool suits_report(const struct help *help, const struct help_part *option, const struct report *report)
{
#define SPELL_OPTION(id, spelling, has_value) "--" spelling,
	static const char *const spellings[] = {REPORT_OPTIONS(SPELL_OPTION)};
	for (enum report_option id = 0; report && id < OPTION_COUNT; id++)
		if (option == help_find_option(help, spellings[id]))
			return report->options >> id & 1;
	return true;
}

static void suggest_options(struct suggestions *all)
{
	const struct report *report = suggestions_report(all);
	VEC_FOR(part, &all->help)
		if (help_is_option(part) && suits_report(&all->help, part, report))
			suggest_words(all, part->term, part->value, part->text);
	suggest_word(all, command_is_tool(all->command) ? "-help" : "--help", "Describe the command");
}

static void suggest_commands(struct suggestions *all)
{
	for (const struct command *const *command = commands; *command; command++)
		suggest_word(all, (*command)->name, (*command)->summary);
}

// `option` is the one whose value may come next, or NULL.
static bool is_value(const struct help_part *option, const char *word)
{
	return option && *option->value && (*word != '-' || *option->value != '[');
}

static void suggest_for_word(struct suggestions *all, const struct help_part *pending)
{
	SCOPED(mem) char *name = mem_printf("%.*s", (int)strcspn(all->rest, "="), all->rest);
	const struct help_part *joined = all->rest[strlen(name)] ? help_find_option(&all->help, name) : NULL;
	if (is_value(pending, all->rest)) {
		suggest_value(all, pending);
	} else if (joined) {
		all->rest += strlen(name) + 1;
		suggest_value(all, joined);
	} else if (*all->rest == '-') {
		suggest_options(all);
	} else {
		suggest_argument(all);
	}
}

// Returns the index of the word at which the line of a program to record begins, or `count`.
static size_t suggest_for_command(struct suggestions *all, char *const *words, size_t count)
{
	read_options(all, words, count);
	const struct help_part *pending = NULL;
	for (size_t i = 0; i < count; i++) {
		bool is_taken = is_value(pending, words[i]), is_argument = !is_taken && *words[i] != '-';
		bool is_last = i + 1 == count, ends_options = !is_taken && !is_last && !strcmp(words[i], "--");
		if (is_command(all, "record") && (is_argument || ends_options))
			return i + ends_options;
		if (is_last)
			break;
		if (is_argument && all->argument_count++ < MOST_ARGUMENTS)
			all->arguments[all->argument_count - 1] = words[i];
		pending = is_taken ? NULL : help_find_option(&all->help, words[i]);
	}
	suggest_for_word(all, pending);
	return count;
}

int complete(const char *tool, char *const *words, size_t count)
{
	const char *word = words[count - 1], *name = tool ? tool : count > 1 ? words[0] : "";
	SCOPED(suggestions) struct suggestions all = {.rest = word, .kind = "words"};
	for (const struct command *const *command = commands; *command; command++)
		if (!strcmp((*command)->name, name))
			all.command = *command;

	size_t skipped = !tool, program = count;
	if (all.command) {
		program = skipped + suggest_for_command(&all, words + skipped, count - skipped);
	} else if (count == 1 && *word == '-') {
		suggest_word(&all, "--help", "List the commands");
		suggest_word(&all, "--version", "Show the version");
	} else if (count == 1 || (count == 2 && !strcmp(name, "help"))) {
		suggest_commands(&all);
	}
	if (program < count)
		printf("command\t%zu\n", program + 1);
	else
		printf("%s\t%.*s\n%s", all.kind, (int)(all.rest - word), word, buffer_text(&all.lines));
	return EXIT_DONE;
}
