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

void sql_matched(sqlite3_context *context, int count, sqlite3_value **values)
{
	(void)count;
	const char *text = (const char *)sqlite3_value_text(values[0]);
	const char *pattern = (const char *)sqlite3_value_text(values[1]);
	regex_t *known = sqlite3_get_auxdata(context, 1), made;
	if (!text || !pattern)
		return;
	if (!known && !compile_pattern(pattern, &made)) {
		SCOPED(mem) char *message = mem_printf("the regular expression '%.100s' cannot be used", pattern);
		sqlite3_result_error(context, message, -1);
		return;
	}
	regmatch_t groups[2];
	if (!regexec(known ? known : &made, text, COUNT_OF(groups), groups, 0)) {
		regmatch_t found = groups[groups[1].rm_so >= 0];
		sqlite3_result_text(context, text + found.rm_so, found.rm_eo - found.rm_so, SQLITE_TRANSIENT);
	}
	if (!known)
		sqlite3_set_auxdata(context, 1, mem_copy(&made, sizeof(made)), free_pattern);
}
