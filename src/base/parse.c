#include "base/parse.h"

#include <ctype.h>

bool starts_with_one_of(const char *text, const char *const *starts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (starts_with(text, starts[i]))
			return true;
	return false;
}

bool ends_with(const char *text, const char *end)
{
	size_t length = strlen(text), end_length = strlen(end);
	return length >= end_length && !strcmp(text + length - end_length, end);
}

struct string trimmed_part(const char *text, size_t length)
{
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	for (; length && isspace((unsigned char)*text); length--)
		text++;
	return (struct string){text, length};
}

char *trim(char *text)
{
	struct string part = trimmed_part(text, strlen(text));
	text += part.text - text;
	text[part.length] = '\0';
	return text;
}

bool parse_unsigned(const char *text, uint64_t *number_out)
{
	struct string word = trimmed_part(text, strlen(text));
	const char *digits = word.text + (*word.text == '+');
	char *end;
	errno = 0;
	*number_out = strtoull(digits, &end, starts_with_any_case(digits, "0x") ? 16 : 10);
	return isdigit((unsigned char)*digits) && end == word.text + word.length && !errno;
}

bool parse_whole(const char *text, int64_t least, int64_t most, int64_t *number_out)
{
	uint64_t number;
	if (!parse_unsigned(text, &number) || number > INT64_MAX || (int64_t)number < least || (int64_t)number > most)
		return false;
	*number_out = (int64_t)number;
	return true;
}
