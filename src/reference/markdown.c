#include "reference/markdown.h"

enum {
	PAGE_WIDTH = 120
};

void markdown_begin(struct buffer *page, const char *title, const char *origin)
{
	buffer_printf(page, "<!-- Made from %s by `ninja -C build reference`. -->\n# %s\n", origin, title);
}

void markdown_add_paragraph(struct buffer *page, const char *text)
{
	buffer_add_char(page, '\n');
	while (*text) {
		size_t length = strlen(text);
		if (length > PAGE_WIDTH)
			length = (const char *)memrchr(text, ' ', PAGE_WIDTH + 1) - text;
		buffer_printf(page, "%.*s\n", (int)length, text);
		text += length + (text[length] == ' ');
	}
}

static void add_escaped(struct buffer *page, const char *text, const char *special)
{
	for (; *text; text++)
		if (*text == '\n')
			buffer_add_text(page, "<br>");
		else
			buffer_printf(page, "%s%c", strchr(special, *text) ? "\\" : "", *text);
}

void markdown_add_text(struct buffer *page, const char *text)
{
	add_escaped(page, text, "\\`*<|");
}

void markdown_add_code(struct buffer *page, const char *code)
{
	buffer_add_char(page, '`');
	add_escaped(page, code, "|");
	buffer_add_char(page, '`');
}

static void add_item(struct buffer *page, const struct help_part *part, bool is_first)
{
	if (is_first)
		buffer_printf(page, "\n| %s | Meaning |\n|---|---|\n", help_is_option(part) ? "Option" : "Name");
	buffer_add_text(page, "| ");
	markdown_add_code(page, part->term);
	buffer_add_text(page, " | ");
	markdown_add_text(page, part->text);
	buffer_add_text(page, " |\n");
}

static void add_example(struct buffer *page, const char *lines)
{
	SCOPED(mem) char *copy = mem_strdup(lines);
	buffer_add_char(page, '\n');
	for (char *rest = copy; rest;)
		buffer_printf(page, "    %s\n", strsep(&rest, "\n"));
}

static void add_part(struct buffer *page, const struct help_part *part, bool is_first)
{
	SCOPED(buffer) struct buffer escaped = {0};
	switch (part->kind) {
	case HELP_USAGE:
		buffer_printf(page, "%s    %s\n", is_first ? "\n" : "", part->term);
		break;
	case HELP_TEXT:
		markdown_add_text(&escaped, part->text);
		markdown_add_paragraph(page, buffer_text(&escaped));
		break;
	case HELP_ITEM:
		add_item(page, part, is_first);
		break;
	case HELP_EXAMPLE:
		add_example(page, part->text);
		break;
	}
}

void markdown_add_help(struct buffer *page, const struct help *help)
{
	VEC_FOR(part, help)
		add_part(page, part,
		         part == help->items || part->kind != part[-1].kind ||
		                 help_is_option(part) != help_is_option(part - 1));
}
