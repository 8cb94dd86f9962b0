#include "cli/help.h"

#include "base/parse.h"

#define USAGE_LEAD "Usage: "
#define GAP "  "

enum {
	DEEPEST_TERM = 6 // the indent of a long option that has no short one
};

void help_overview(struct buffer *out)
{
	buffer_add_text(out,
	                "wholetrace records what a Linux machine does, with whole call stacks, and explains it.\n\n"
	                "Usage: wholetrace COMMAND [OPTIONS]\n\n");
	for (const struct command *const *command = commands; *command; command++)
		buffer_printf(out, "  %-11s" GAP "%s\n", (*command)->name, (*command)->summary);
	buffer_add_text(out, "\nTo begin:\n"
	                     "  sudo wholetrace record -o trace.wtr -- PROGRAM\n"
	                     "  wholetrace report trace.wtr\n\n"
	                     "'wholetrace COMMAND --help' describes a command.\n");
}

void help_of_command(const struct command *command, struct buffer *out)
{
	buffer_add_text(out, command->help);
	if (command->add_help)
		command->add_help(out);
}

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " ");
}

static const char *skip_names(const char *term)
{
	for (bool more = *term == '-'; more; term = skip_spaces(term)) {
		term += strcspn(term, " ");
		more = term[-1] == ',';
	}
	return term;
}

static void extend(struct help_part *part, const char *between, const char *text)
{
	free(EXCHANGE(part->text, mem_printf("%s%s%s", part->text, between, text)));
}

// A third column is joined to the second.
static struct help_part read_columns(enum help_kind kind, const char *line)
{
	const char *gap = strstr(line, GAP), *text = gap ? skip_spaces(gap) : "", *next_gap = strstr(text, GAP);
	char *term = gap ? mem_printf("%.*s", (int)(gap - line), line) : mem_strdup(line);
	char *joined = next_gap ? mem_printf("%.*s: %s", (int)(next_gap - text), text, skip_spaces(next_gap))
	                        : mem_strdup(text);
	return (struct help_part){kind, term, joined, skip_names(term)};
}

static struct help_part read_plain(enum help_kind kind, const char *line)
{
	return (struct help_part){kind, mem_strdup(""), mem_strdup(line), ""};
}

// `last` is the part that the line before belongs to, or NULL.
static void read_line(struct help *help, struct help_part *last, const char *line)
{
	const char *start = skip_spaces(line);
	size_t indent = start - line;
	if (starts_with(line, USAGE_LEAD))
		vec_push(help, read_columns(HELP_USAGE, line + strlen(USAGE_LEAD)));
	else if (last && last->kind == HELP_USAGE && indent)
		vec_push(help, read_columns(HELP_USAGE, start));
	else if (last && last->kind == HELP_TEXT && !indent)
		extend(last, " ", line);
	else if (last && last->kind == HELP_ITEM && indent > DEEPEST_TERM)
		extend(last, *start == '-' ? "\n" : " ", start);
	else if (last && last->kind == HELP_EXAMPLE && indent)
		extend(last, "\n", line + MIN(indent, strlen(GAP)));
	else if (indent && strstr(start, GAP))
		vec_push(help, read_columns(HELP_ITEM, start));
	else
		vec_push(help, read_plain(indent ? HELP_EXAMPLE : HELP_TEXT, start));
}

void help_read(struct help *help, const char *text)
{
	SCOPED(mem) char *copy = mem_strdup(text);
	bool goes_on = false;
	for (char *rest = copy, *line; (line = strsep(&rest, "\n")); goes_on = *line)
		if (*line)
			read_line(help, goes_on ? &help->items[help->count - 1] : NULL, line);
}

void help_read_command(struct help *help, const struct command *command)
{
	SCOPED(buffer) struct buffer text = {0};
	help_of_command(command, &text);
	help_read(help, buffer_text(&text));
}

void help_cleanup(struct help *help)
{
	VEC_FOR(part, help) {
		free(part->term);
		free(part->text);
	}
	vec_free(help);
}

char *help_next_word(const char **at, const char *end)
{
	static const char separators[] = " ,|[]";
	const char *start = *at + strspn(*at, separators);
	if (start >= end)
		return NULL;
	*at = MIN(start + strcspn(start, separators), end);
	return mem_printf("%.*s", (int)(*at - start), start);
}

static bool has_name(const struct help_part *option, const char *wanted)
{
	for (const char *at = option->term;;) {
		SCOPED(mem) char *name = help_next_word(&at, option->value);
		if (!name)
			return false;
		if (!(strlen(name) > 2 ? strcasecmp : strcmp)(name, wanted))
			return true;
	}
}

const struct help_part *help_find_option(const struct help *help, const char *name)
{
	VEC_FOR(part, help)
		if (help_is_option(part) && has_name(part, name))
			return part;
	return NULL;
}
