// The small steps of reading text: prefixes, blanks and whole numbers. Any thread may call.
#pragma once

#include <stdbool.h>
#include <strings.h>

#include "base/cursor.h"
#include "base/strings.h"

static inline bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static inline bool starts_with_any_case(const char *text, const char *start)
{
	return !strncasecmp(text, start, strlen(start));
}

static inline bool bytes_start_with(struct cursor bytes, const char *start)
{
	return bytes.left >= strlen(start) && !memcmp(bytes.at, start, strlen(start));
}

bool starts_with_one_of(const char *text, const char *const *starts, size_t count);
bool ends_with(const char *text, const char *end);

// What follows `start`, or NULL if the text does not start so. As with strchr, it is as writable as the text.
static inline char *after_start(const char *text, const char *start)
{
	return starts_with(text, start) ? (char *)text + strlen(start) : NULL;
}

// Without the white space at its ends. The first is not terminated, and the second cuts the text in place.
struct string trimmed_part(const char *text, size_t length);
char *trim(char *text);

// Decimal digits, or hex ones after "0x", with nothing but white space around them. False for any other text, and for
// a number that is out of range.
bool parse_unsigned(const char *text, uint64_t *number_out);
bool parse_whole(const char *text, int64_t least, int64_t most, int64_t *number_out);
