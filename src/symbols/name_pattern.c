#include "symbols/name_pattern.h"

#include <ctype.h>
#include <fnmatch.h>

enum {
	LONGEST_MATCHED_BYTES = 4096
};

// Also drops tags such as [abi:cxx11].
static void drop_template_arguments(const char *name, char *plain)
{
	const char *start = plain;
	for (int depth = 0; *name; name++) {
		if (!depth && plain - start >= 8 && !memcmp(plain - 8, "operator", 8)) {
			size_t length = strspn(name, "<>=-[]");
			plain = mempcpy(plain, name, length);
			name += length + (name[length] == ' ' && name[length + 1] == '<');
			if (!*name)
				break;
		}
		depth += *name == '<' || *name == '[';
		if (!depth)
			*plain++ = *name;
		depth -= depth && (*name == '>' || *name == ']');
	}
	*plain = '\0';
}

static bool ends_with_scopes(const char *name, const char *tail)
{
	size_t length = strlen(name), tail_length = strlen(tail);
	return length >= tail_length && !strcmp(name + length - tail_length, tail) &&
	       (length == tail_length ||
	        (length >= tail_length + 2 && !memcmp(name + length - tail_length - 2, "::", 2)));
}

bool name_matches(const char *pattern, const char *name)
{
	char plain[LONGEST_MATCHED_BYTES];
	if (strnlen(name, sizeof(plain)) == sizeof(plain))
		return !strcmp(pattern, name);
	drop_template_arguments(name, plain);
	return !strcmp(pattern, name) || ends_with_scopes(plain, pattern) ||
	       (name_has_wildcards(pattern) && (!fnmatch(pattern, name, 0) || !fnmatch(pattern, plain, 0)));
}

// Mangling spells out identifiers, but not operators, types or the standard library's best-known names.
void name_pattern_clue(const char *pattern, struct buffer *clue)
{
	static const char unspelt[] = "std operator allocator basic_string basic_istream basic_ostream basic_iostream "
	                              "anonymous namespace lambda closure unnamed type char_traits";
	if (strpbrk(pattern, "<[({ "))
		return;
	size_t before = clue->count;
	for (const char *at = pattern; *at; at += *at != '\0') {
		const char *start = at;
		while (isalnum((unsigned char)*at) || *at == '_')
			at++;
		size_t length = at - start;
		if (length > clue->count - before && !memmem(unspelt, strlen(unspelt), start, length)) {
			clue->count = before;
			buffer_add(clue, start, length);
		}
	}
}
