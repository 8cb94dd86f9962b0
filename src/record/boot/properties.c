#include "record/boot/properties.h"

#include <stdlib.h>
#include <string.h>

bool properties_next(char **text, struct properties *block_out)
{
	char *at = *text + strspn(*text, "\n");
	*block_out = (struct properties){at, at};
	while (*at && *at != '\n') {
		block_out->end = at = strchrnul(at, '\n');
		if (*at)
			*at++ = '\0';
	}
	*text = at;
	return block_out->start != block_out->end;
}

const char *properties_text(const struct properties *block, const char *name)
{
	size_t length = strlen(name);
	for (const char *line = block->start; line < block->end; line += strlen(line) + 1)
		if (!strncmp(line, name, length) && line[length] == '=')
			return line + length + 1;
	return "";
}

int64_t properties_number(const struct properties *block, const char *name, int64_t most)
{
	char *end;
	int64_t number = strtoll(properties_text(block, name), &end, 10);
	return *end || number < 0 || number > most ? 0 : number;
}
