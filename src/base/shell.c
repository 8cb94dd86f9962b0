#include "base/shell.h"

#include <ctype.h>

static bool is_plain(struct string word)
{
	for (size_t i = 0; i < word.length; i++) {
		unsigned char byte = word.text[i];
		if (byte < 0x80 && !isalnum(byte) && !strchr("%+,-./:=@_", byte))
			return false;
	}
	return word.length;
}

void shell_add_word(struct buffer *line, struct string word)
{
	bool quoted = !is_plain(word);
	buffer_add(line, " ", line->count > 0);
	buffer_add(line, "'", quoted);
	for (size_t i = 0; i < word.length; i++) {
		if (word.text[i] == '\'')
			buffer_add_text(line, "'\\'");
		buffer_add_char(line, word.text[i]);
	}
	buffer_add(line, "'", quoted);
}

void shell_add_phrase(struct buffer *line, struct string phrase)
{
	if (strchr(phrase.text, '\'') && !strpbrk(phrase.text, "\"$`\\!"))
		buffer_printf(line, "%s\"%s\"", line->count ? " " : "", phrase.text);
	else
		shell_add_word(line, phrase);
}
