#include "base/shell.h"

#include <ctype.h>

static bool is_plain_byte(unsigned char byte)
{
	return byte >= 0x80 || isalnum(byte) || (byte && strchr("%+,-./:=@_", byte));
}

static bool is_plain(struct string word)
{
	for (size_t i = 0; i < word.length; i++)
		if (!is_plain_byte(word.text[i]))
			return false;
	return word.length;
}

// Ends the quotes before the backslashes that the line ends with.
static void end_quotes(struct buffer *line, size_t backslashes)
{
	line->count -= backslashes;
	buffer_add_char(line, '\'');
	while (backslashes--)
		buffer_add_text(line, "\\\\");
}

void shell_add_word(struct buffer *line, struct string word)
{
	bool quoted = !is_plain(word);
	buffer_add(line, " ", line->count > 0);
	buffer_add(line, "'", quoted);
	// To fish, a backslash inside single quotes hides the quote after it, so those go outside too.
	size_t backslashes = 0;
	for (size_t i = 0; i < word.length; i++) {
		if (word.text[i] == '\'') {
			end_quotes(line, backslashes);
			buffer_add_text(line, "\\'");
		}
		buffer_add_char(line, word.text[i]);
		backslashes = word.text[i] == '\\' ? backslashes + 1 : 0;
	}
	if (quoted)
		end_quotes(line, backslashes);
}

void shell_add_inert(struct buffer *out, struct string text)
{
	SCOPED(buffer) struct buffer escaped = {0};
	text_escape(&escaped, text, SYNTAX_TERMINAL);
	VEC_FOR(byte, &escaped) {
		bool starts_word = !out->count || out->items[out->count - 1] == ' ';
		if (*byte == ' ' || (is_plain_byte(*byte) && !(starts_word && *byte == '-')))
			buffer_add_char(out, *byte);
	}
}

void shell_add_phrase(struct buffer *line, struct string phrase)
{
	if (strchr(phrase.text, '\'') && !strpbrk(phrase.text, "\"$`\\!"))
		buffer_printf(line, "%s\"%s\"", line->count ? " " : "", phrase.text);
	else
		shell_add_word(line, phrase);
}
