#include "record/uprobes/wish.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/parse.h"
#include "base/suggest.h"
#include "base/units.h"
#include "symbols/name_pattern.h"
#include "symbols/usdt_notes.h"

enum {
	LONGEST_WISH_BYTES = 4096
};

// Cuts off what comes before the first colon that is not half of C++'s two. NULL if there is none.
static char *cut_part(char **text)
{
	for (char *at = *text; (at = strchr(at, ':')); at += 2) {
		if (at[1] != ':') {
			*at = '\0';
			return mem_strdup(EXCHANGE(*text, at + 1));
		}
	}
	return NULL;
}

static bool is_identifier(const char *text)
{
	const char *at = text;
	while (isalnum((unsigned char)*at) || *at == '_')
		at++;
	return at > text && !*at;
}

static bool add_argument(struct wish *wish, char *text, struct error *err)
{
	static const char *const formats[] = {"int", "hex", "str"};
	const char *name = strsep(&text, ":");
	size_t index = 0;
	while (text && index < COUNT_OF(formats) && strcasecmp(text, formats[index]) != 0)
		index++;
	if (index == COUNT_OF(formats))
		return fail_unknown(err, "format", text, formats, COUNT_OF(formats));
	bool is_left_out = !strcmp(name, "-");
	if (!is_left_out && !is_identifier(name))
		return fail_usage(err, "an argument is written NAME, NAME:str or NAME:hex, or - to leave it out");
	size_t string_count = ARGUMENT_NUMBER + index == ARGUMENT_STRING;
	VEC_FOR(other, &wish->arguments) {
		string_count += other->format == ARGUMENT_STRING;
		if (!is_left_out && !strcmp(other->name, name))
			return fail_usage(err, "two arguments are named %.100s", name);
	}
	if (string_count > MOST_USDT_STRINGS || wish->arguments.count == USDT_MOST_ARGUMENTS)
		return fail_usage(err, "a probe takes at most %d arguments, and %d strings", USDT_MOST_ARGUMENTS,
		                  MOST_USDT_STRINGS);
	vec_push(&wish->arguments,
	         (struct wish_argument){mem_strdup(name), is_left_out ? ARGUMENT_LEFT_OUT : ARGUMENT_NUMBER + index});
	return true;
}

static bool cut_arguments(struct wish *wish, char *text, struct error *err)
{
	char *list = strchr(text, '('), *end = strchr(text, ')'), *kept = list, *rest;
	if (!list)
		return true;
	if (!end || end[1])
		return fail_usage(err, "the arguments come last, between parentheses");
	*end = '\0';
	for (const char *at = list + 1; at <= end; at++)
		if (!isspace((unsigned char)*at))
			*kept++ = *at;
	wish->lists_arguments = true;
	for (char *word = strtok_r(list, ",", &rest); word; word = strtok_r(NULL, ",", &rest))
		if (!add_argument(wish, word, err))
			return false;
	*list = '\0';
	return true;
}

static bool cut_rate(struct wish *wish, char *text, struct error *err)
{
	char *mark = strrchr(text, '@');
	wish->hz = DEFAULT_VARIABLE_HZ;
	if (!mark || strchr(mark, ':'))
		return true;
	*mark = '\0';
	return parse_frequency(mark + 1, &wish->hz, err) &&
	       ((wish->hz >= 1 && wish->hz <= MOST_VARIABLE_HZ) ||
	        fail_usage(err, "the rate must be from 1 to %d Hz", MOST_VARIABLE_HZ));
}

static bool parse(struct wish *wish, char *text, struct error *err)
{
	bool is_usdt = starts_with(text, "usdt:");
	wish->is_for_code = starts_with(text, "function:");
	if (!strchr(text, ':'))
		return fail_usage(err, "say which, as in %s:NAME; 'wholetrace sources %s PROGRAM' lists them", text,
		                  text);
	text = strchr(text, ':') + 1;
	if (!wish->is_for_code && !(is_usdt ? cut_arguments(wish, text, err) : cut_rate(wish, text, err)))
		return false;
	wish->file = cut_part(&text);
	wish->provider = is_usdt ? cut_part(&text) : NULL;
	if (is_usdt && !wish->provider && wish->file && !strchr(wish->file, '/'))
		wish->provider = MOVE(wish->file);
	wish->name = mem_strdup(text);
	return (*text && (!wish->file || *wish->file) && (!wish->provider || *wish->provider)) ||
	       fail_usage(err, "a name is missing; '*' stands for any");
}

bool wish_parse(const char *word, struct wish *wish, struct error *err)
{
	wish->typed = mem_strdup(word);
	if (strlen(word) > LONGEST_WISH_BYTES)
		return fail_usage(err, "%.100s...: it is longer than %d bytes", word, LONGEST_WISH_BYTES);
	SCOPED(mem) char *text = mem_strdup(word);
	return parse(wish, text, err) || fail_while(err, "%.200s", word);
}

bool wish_check(const char *word, struct error *err)
{
	SCOPED(wish) struct wish wish = {0};
	return wish_parse(word, &wish, err);
}

void wish_cleanup(struct wish *wish)
{
	free(wish->typed);
	free(wish->file);
	free(wish->provider);
	free(wish->name);
	VEC_FOR(argument, &wish->arguments)
		free(argument->name);
	vec_free(&wish->arguments);
}

// libssl stands for libssl.so.3, and python3 for python3.11.
static bool names_module(const char *typed, const char *module)
{
	return !fnmatch(typed, module, 0) || (starts_with(module, typed) && strchr(".-", module[strlen(typed)]));
}

static bool is_runtime(const char *module)
{
	static const char *const names[] = {"libc",      "ld",     "libm",      "libpthread",
	                                    "libstdc++", "libc++", "libc++abi", "libgcc_s"};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names_module(names[i], module) && strstr(module, ".so"))
			return true;
	return false;
}

bool wish_fits_module(const struct wish *wish, const char *module)
{
	if (wish->file && strcmp(wish->file, "*") != 0)
		return names_module(basename(wish->file), module);
	// Our own libraries have functions with common names, such as `run`.
	if (names_module("libwholetrace", module))
		return false;
	return !wish->is_for_code || !name_has_wildcards(wish->name) || !is_runtime(module);
}

bool wish_reaches_libraries(const struct wish *wish)
{
	return wish->file || !(wish->is_for_code || wish->hz) || !strchr("*?[", *wish->name);
}

// DTrace writes a dash for two underscores.
static bool matches_part(const char *typed, const char *name)
{
	char pattern[2 * LONGEST_WISH_BYTES + 1], *end = pattern;
	for (const char *at = typed; *at; at++)
		end = *at == '-' ? mempcpy(end, "__", 2) : mempcpy(end, at, 1);
	*end = '\0';
	return !fnmatch(typed, name, 0) || !fnmatch(pattern, name, 0);
}

bool wish_matches_usdt(const struct wish *wish, const char *provider, const char *name)
{
	if (wish->provider)
		return matches_part(wish->provider, provider) && matches_part(wish->name, name);
	return matches_part(wish->name, name) || !strcmp(wish->name, provider);
}
