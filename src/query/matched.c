#include "query/matched.h"

#include <regex.h>
#include <stdbool.h>

#include "base/buffer.h"
#include "base/parse.h"

enum {
	LONGEST_PATTERN = 256
};

// WPA's patterns are those of .NET. Counted repeats and back references can take regcomp for ever, so they are refused.
static bool compile_pattern(const char *pattern, regex_t *regex)
{
	SCOPED(buffer) struct buffer posix = {0};
	for (const char *at = pattern; *at; at++) {
		if (*at == '{' || (*at == '\\' && at[1] && strchr("123456789", at[1])))
			return false;
		if (*at == '\\' && at[1]) {
			at++;
			buffer_printf(&posix, *at == 'd' ? "[0-9]%.0s" : "%.2s", at - 1);
			continue;
		}
		buffer_add_char(&posix, *at);
		at += starts_with(at, "(?:") ? 2 : 0;
	}
	return posix.count <= LONGEST_PATTERN && !regcomp(regex, buffer_text(&posix), REG_EXTENDED | REG_ICASE);
}

static void free_pattern(void *regex)
{
	regfree(regex);
	free(regex);
}

// Where the first group is, or else the whole match. False if there is no answer, for a NULL or a bad pattern.
static bool find(sqlite3_context *context, const char *text, sqlite3_value **values, int pattern_index,
                 regmatch_t *found_out)
{
	const char *pattern = (const char *)sqlite3_value_text(values[pattern_index]);
	regex_t *known = sqlite3_get_auxdata(context, pattern_index), made;
	if (!text || !pattern)
		return false;
	if (!known && !compile_pattern(pattern, &made)) {
		SCOPED(mem) char *message = mem_printf("the regular expression '%.100s' cannot be used", pattern);
		sqlite3_result_error(context, message, -1);
		return false;
	}
	regmatch_t groups[2];
	bool matches = !regexec(known ? known : &made, text, COUNT_OF(groups), groups, 0);
	*found_out = matches ? groups[groups[1].rm_so >= 0] : (regmatch_t){-1, -1};
	if (!known)
		sqlite3_set_auxdata(context, pattern_index, mem_copy(&made, sizeof(made)), free_pattern);
	return true;
}

void sql_matched(sqlite3_context *context, int count, sqlite3_value **values)
{
	(void)count;
	const char *text = (const char *)sqlite3_value_text(values[0]);
	regmatch_t found;
	if (find(context, text, values, 1, &found) && found.rm_so >= 0)
		sqlite3_result_text(context, text + found.rm_so, found.rm_eo - found.rm_so, SQLITE_TRANSIENT);
}

void sql_regexp(sqlite3_context *context, int count, sqlite3_value **values)
{
	(void)count;
	regmatch_t found;
	if (find(context, (const char *)sqlite3_value_text(values[1]), values, 0, &found))
		sqlite3_result_int(context, found.rm_so >= 0);
}
