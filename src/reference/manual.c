// Manual pages, in the macros of man(7).
#include <ctype.h>

#include "reference/pages.h"
#include "reference/topics.h"

enum section {
	SYNOPSIS,
	DESCRIPTION,
	OPTIONS,
	EXAMPLES,
	SECTION_COUNT
};

// Each is in the form of a command's help.
static const char *const program_sections[][2] = {
        {"EXIT STATUS",
         "0 if the command was done, 1 if it failed, and 2 for bad usage. 'record' exits as the recorded\n"
         "command did, and with 125 to 127 for its own failures."},
        {"ENVIRONMENT", "  COLUMNS  The width of text, which otherwise is the terminal's, and unlimited in a pipe\n"
                        "  NO_COLOR  If set, text has no colours\n"
                        "  DEBUGINFOD_URLS  Servers to ask for missing symbols\n"
                        "  _NT_SYMBOL_PATH  Where to look for the symbols of Windows traces\n"
                        "  WHOLETRACE_RUNTIME_DIR  Another folder for running recordings\n"
                        "  WHOLETRACE_CACHE_DIR  Another folder for the heap shim\n"},
        {"FILES", "  /run/wholetrace  The control sockets of running recordings\n"
                  "  /var/cache/wholetrace  The heap shim, for recorded programs to load\n"
                  "  /etc/wholetrace/watch.conf  The rules of the service wholetrace-watch\n"
                  "  /var/lib/wholetrace  The traces that it saves\n"
                  "  /var/lib/wholetrace-boot  The log of traced boots\n"},
};

static const struct {
	const char *command, *heading;
	void (*read)(struct help *help);
} topics[] = {
        {"sources", "SOURCES", topic_of_sources},
        {"profiles", "PROFILES", topic_of_profiles},
        {"tables", "TABLES", topic_of_tables},
        {"xperf", "PROCESSING", topic_of_processing},
};

// Dashes and quotes stay those that a shell takes. `line_break` stands for each line feed.
static void add_escaped(struct buffer *page, const char *text, const char *line_break)
{
	static const char *const escapes[128] = {['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
	                                         ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha"};
	for (const char *at = text; *at; at++) {
		if (*at == '.' && (at == text || at[-1] == '\n'))
			buffer_add_text(page, "\\&");
		if (*at == '\n')
			buffer_add_text(page, line_break);
		else if (isascii(*at) && escapes[(unsigned char)*at])
			buffer_add_text(page, escapes[(unsigned char)*at]);
		else
			buffer_add_char(page, *at);
	}
}

static void add_line(struct buffer *page, const char *text)
{
	add_escaped(page, text, "\n.br\n");
	buffer_add_char(page, '\n');
}

// What is typed as it stands is bold, and what stands for something is in italics.
static void add_term(struct buffer *page, const char *term)
{
	for (const char *at = term; *at;) {
		size_t marks = strspn(at, " ,|[]:!"), length = marks ? marks : strcspn(at, " ,|[]:!");
		SCOPED(mem) char *word = mem_printf("%.*s", (int)length, at);
		bool is_placeholder = isupper((unsigned char)*word);
		buffer_add_text(page, marks ? "" : is_placeholder ? "\\fI" : "\\fB");
		add_escaped(page, word, "");
		buffer_add_text(page, marks ? "" : "\\fR");
		at += length;
	}
	buffer_add_char(page, '\n');
}

static void add_part(struct buffer *page, const struct help_part *part, const struct help_part *before)
{
	switch (part->kind) {
	case HELP_USAGE:
		buffer_add_text(page, before ? ".br\n" : "");
		add_term(page, part->term);
		break;
	case HELP_TEXT:
		buffer_add_text(page, before ? ".PP\n" : "");
		add_line(page, part->text);
		break;
	case HELP_ITEM:
		buffer_add_text(page, ".TP 14\n");
		add_term(page, part->term);
		add_line(page, part->text);
		break;
	case HELP_EXAMPLE:
		buffer_add_text(page, before ? ".PP\n" : "");
		buffer_add_text(page, *part->text == '-' ? ".RS 4\n" : ".RS 4\n.EX\n");
		add_escaped(page, part->text, "\n");
		buffer_add_text(page, *part->text == '-' ? "\n.RE\n" : "\n.EE\n.RE\n");
		break;
	}
}

// Text that ends in a colon stays with what follows it.
static bool is_lead(const struct help *help, const struct help_part *part)
{
	return part->kind == HELP_TEXT && strchr(part->text, 0)[-1] == ':' && part + 1 < help->items + help->count;
}

static enum section section_of(const struct help *help, const struct help_part *part)
{
	if (is_lead(help, part))
		return section_of(help, part + 1);
	if (part->kind == HELP_USAGE)
		return SYNOPSIS;
	if (help_is_option(part) || (part->kind == HELP_EXAMPLE && *part->text == '-'))
		return OPTIONS;
	bool is_explained = part > help->items && is_lead(help, part - 1) && !strstr(part[-1].text, "Example");
	return part->kind == HELP_EXAMPLE && !is_explained ? EXAMPLES : DESCRIPTION;
}

// With SECTION_COUNT, it takes every part.
static void add_section(struct buffer *page, const char *heading, const struct help *help, enum section section)
{
	const struct help_part *before = NULL;
	VEC_FOR(part, help) {
		bool repeats_heading = !strcmp(part->text, "Example:") || !strcmp(part->text, "Examples:");
		if (repeats_heading || (section != SECTION_COUNT && section_of(help, part) != section))
			continue;
		if (!before)
			buffer_printf(page, ".SH \"%s\"\n", heading);
		add_part(page, part, EXCHANGE(before, part));
	}
}

static void add_start(struct buffer *page, const char *name, const char *summary, const char *date,
                      const struct help *help)
{
	buffer_add_text(page, ".nr HY 0\n.TH ");
	for (const char *at = name; *at; at++)
		buffer_add_char(page, (char)toupper((unsigned char)*at));
	buffer_printf(page, " 1 %s \"wholetrace " WHOLETRACE_VERSION "\" \"wholetrace manual\"\n", date);
	buffer_printf(page, ".nh\n.ad l\n.SH NAME\n%s \\- %c", name, tolower((unsigned char)*summary));
	add_line(page, summary + 1);
	add_section(page, "SYNOPSIS", help, SYNOPSIS);
	add_section(page, "DESCRIPTION", help, DESCRIPTION);
	add_section(page, "OPTIONS", help, OPTIONS);
}

static void add_where_the_guides_are(struct buffer *page)
{
	buffer_add_text(page, ".PP\nThe guides begin at\n.IR share/doc/wholetrace/README.md ,\n"
	                      "under /usr or wherever wholetrace is installed.\n");
}

char *manual_name(const struct command *command)
{
	return mem_printf("%s%s", command_is_tool(command) ? "" : "wholetrace-", command->name);
}

void manual_of_command(const struct command *command, const char *date, struct buffer *page)
{
	SCOPED(help) struct help help = {0}, topic = {0};
	SCOPED(mem) char *name = manual_name(command);
	help_read_command(&help, command);
	add_start(page, name, command->summary, date, &help);
	for (size_t i = 0; i < COUNT_OF(topics); i++) {
		if (strcmp(topics[i].command, command->name) != 0)
			continue;
		topics[i].read(&topic);
		add_section(page, topics[i].heading, &topic, SECTION_COUNT);
	}
	add_section(page, "EXAMPLES", &help, EXAMPLES);
	buffer_add_text(page, ".SH \"SEE ALSO\"\n.BR wholetrace (1)\n");
	add_where_the_guides_are(page);
}

void manual_of_program(const char *date, struct buffer *page)
{
	SCOPED(buffer) struct buffer text = {0};
	SCOPED(help) struct help help = {0};
	help_overview(&text);
	help_read(&help, buffer_text(&text));
	add_start(page, "wholetrace", "Record what a machine does, with whole call stacks, and explain it", date,
	          &help);
	for (size_t i = 0; i < COUNT_OF(program_sections); i++) {
		SCOPED(help) struct help section = {0};
		help_read(&section, program_sections[i][1]);
		add_section(page, program_sections[i][0], &section, SECTION_COUNT);
	}
	buffer_add_text(page, ".SH \"SEE ALSO\"\n");
	for (const struct command *const *command = commands; *command; command++) {
		SCOPED(mem) char *name = manual_name(*command);
		buffer_printf(page, ".BR %s (1)%s\n", name, command[1] ? "," : "");
	}
	add_where_the_guides_are(page);
}
