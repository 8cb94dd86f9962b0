#include "cli/command.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/parse.h"
#include "base/suggest.h"
#include "base/text.h"
#include "cli/analysis.h"
#include "cli/help.h"

void say(const char *format, ...)
{
	char text[2048];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	SCOPED(buffer) struct buffer harmless = {0};
	text_escape(&harmless, string_of(text), SYNTAX_TERMINAL);
	fprintf(stderr, "wholetrace: %s\n", buffer_text(&harmless));
}

int say_error(const struct error *err)
{
	say("%s", err->text);
	return err->usage ? EXIT_USAGE : EXIT_FAILED;
}

// An item's text goes on under itself. An example stays whole, to be pasted.
static void write_help_line(char **rest, struct output *out)
{
	const char *line = strsep(rest, "\n");
	size_t indent = strspn(line, " ");
	const char *gap = indent ? strstr(line + indent, "  ") : NULL;
	size_t margin = gap ? (size_t)(gap - line) + strspn(gap, " ") : indent;
	if (strlen(line) <= out->width || margin > out->width / 2 || (indent && strstr(line, "wholetrace ") && !gap)) {
		output_command(out, string_of(line));
		return;
	}
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_text(&text, line + margin);
	while ((gap || !indent) && *rest && strspn(*rest, " ") == margin && !strchr("\n", (*rest)[margin]))
		buffer_printf(&text, " %s", strsep(rest, "\n") + margin);
	output_text(out, INK_PLAIN, (struct string){line, margin});
	out->margin = margin;
	output_paragraph(out, INK_PLAIN, "%s", buffer_text(&text));
}

int show_help_text(char *text)
{
	SCOPED(output) struct output out = {.fd = STDOUT_FILENO};
	measure_terminal(&out, isatty(STDOUT_FILENO));
	out.colour = false;
	while (text && *text)
		write_help_line(&text, &out);
	struct error err;
	return output_finish(&out, &err) ? EXIT_DONE : say_error(&err);
}

int show_help(const struct command *command)
{
	SCOPED(buffer) struct buffer text = {0};
	help_of_command(command, &text);
	return show_help_text(buffer_text(&text));
}

static void fail_unknown_option(const char *typed, const struct option *options, struct error *err)
{
	SCOPED(vec) VEC(const char *) names = {0};
	for (; options->name; options++)
		vec_push(&names, options->name);
	SCOPED(mem) char *name = mem_printf("%.*s", (int)strcspn(typed, "="), typed);
	const char *nearest = suggest_nearest(name + strspn(name, "-"), names.items, names.count);
	if (nearest)
		fail_usage(err, "unknown option '%.100s': did you mean '--%s'?", typed, nearest);
	else
		fail_usage(err, "unknown option '%.100s': --help lists the options", typed);
}

int next_option(int argc, char **argv, const char *short_options, const struct option *options, struct error *err)
{
	int option = getopt_long(argc, argv, short_options, options, NULL);
	if (option == ':') {
		fail_usage(err, "option '%s' needs a value", argv[optind - 1]);
		return '?';
	}
	if (option == '?') {
		bool is_long = !optopt || starts_with(argv[optind - 1], "--");
		fail_unknown_option(is_long ? argv[optind - 1] : (char[]){'-', (char)optopt, 0}, options, err);
	}
	return option;
}
