// NAME = START .. STOP by KEY, KEY as FIELD
#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "base/encoding.h"
#include "base/file.h"
#include "base/parse.h"
#include "query/regions.h"

#define FORM "write NAME=START..STOP, such as request=server:accept..server:reply by id"

// Where the separator first stands outside brackets and quotes, or NULL. A single colon is not half of two.
static char *find_outside(char *text, const char *separator)
{
	char quote = 0;
	unsigned depth = 0;
	for (char *at = text; *at; at++) {
		bool is_scope = *at == ':' && (at[1] == ':' || (at > text && at[-1] == ':'));
		if (quote)
			quote = *at == quote ? 0 : quote;
		else if (!depth && !is_scope && starts_with_any_case(at, separator))
			return at;
		else if (*at == '"' || (*at == '\'' && depth))
			quote = *at;
		else
			depth += (*at == '[') - (*at == ']' && depth);
	}
	return NULL;
}

// Ends the text at the separator, and returns what follows; or NULL.
static char *cut_at(char *text, const char *separator)
{
	char *at = find_outside(text, separator);
	if (at)
		*at = '\0';
	return at ? at + strlen(separator) : NULL;
}

static char *unquote(char *text)
{
	text = trim(text);
	size_t length = strlen(text);
	if (length < 2 || text[0] != '"' || text[length - 1] != '"')
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

// Only * and ? are wildcards, and nothing in quotes is.
static const char *make_pattern(struct regions *regions, char *text)
{
	const char *special = *trim(text) == '"' ? "[*?" : "[";
	SCOPED(buffer) struct buffer pattern = {0};
	for (const char *at = unquote(text); *at; at++)
		buffer_printf(&pattern, strchr(special, *at) ? "[%c]" : "%c", *at);
	return regions_printf(regions, "%s", buffer_text(&pattern));
}

static bool parse_event(struct regions *regions, char *text, struct region_end *end, struct error *err)
{
	char *condition = cut_at(text, "[");
	if (condition) {
		condition = trim(condition);
		size_t length = strlen(condition);
		if (!length || condition[length - 1] != ']')
			return fail_usage(err, "the condition '[%.100s' must end its event with ']'", condition);
		condition[length - 1] = '\0';
		end->where = *trim(condition) ? condition : NULL;
	}
	char *name = cut_at(text, ":");
	end->provider = name ? make_pattern(regions, text) : NULL;
	end->name = make_pattern(regions, name ? name : text);
	return *end->name || fail_usage(err, "an event has no name: " FORM);
}

static bool parse_column(char *text, const char **sql_out, struct error *err)
{
	*sql_out = text = trim(text);
	for (const char *at = text; isalnum((unsigned char)*at) || *at == '_'; at++)
		if (!at[1])
			return true;
	return fail_usage(err, "'%.100s' is not the name of a column or field", text);
}

// In brackets, a name can be one of SQL's keywords and yet never be taken for text.
static const char *quote_column(struct regions *regions, const char *name)
{
	return regions_printf(regions, "[%s]", name);
}

static bool parse_keys(struct regions *regions, char *text, struct region *region, struct error *err)
{
	for (size_t count = 0; text; count++) {
		const char *key;
		if (count == MOST_REGION_KEYS)
			return fail_usage(err, "a region can have at most %d keys", MOST_REGION_KEYS);
		if (!parse_column(strsep(&text, ","), &key, err))
			return false;
		if (!strcasecmp(key, "thread") || !strcasecmp(key, "process"))
			key = regions_printf(regions, "%s_key", key);
		region->start.keys[count] = region->stop.keys[count] =
		        strcasecmp(key, "any") ? quote_column(regions, key) : "0";
	}
	return true;
}

static bool parse_line(struct regions *regions, char *line, struct error *err)
{
	for (char *tab = line; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	char *stop = cut_at(line, ".."), *start = cut_at(line, "=");
	if (!stop)
		return fail_usage(err, FORM);
	char *label = cut_at(stop, " as "), *keys = cut_at(stop, " by ");
	if (label && !keys)
		keys = cut_at(label, " by ");
	struct region region = {regions_printf(regions, "%s", start ? unquote(line) : trim(line))};
	if (!*region.name)
		return fail_usage(err, FORM);
	const char *column = NULL;
	if (!parse_event(regions, start ? start : line, &region.start, err) ||
	    !parse_event(regions, stop, &region.stop, err) ||
	    !parse_keys(regions, keys ? keys : (char[]){"thread"}, &region, err) ||
	    (label && !parse_column(label, &column, err)))
		return false;
	region.start.label = region.stop.label = column ? quote_column(regions, column) : NULL;
	return regions_add(regions, &region, err);
}

// Text that is pasted from a page has them. In quotes they stay.
static void replace_no_break_spaces(char *text)
{
	char quote = 0;
	for (char *at = text; *at; at++) {
		if (*at == quote || *at == '\n')
			quote = 0;
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		else if (!quote && starts_with(at, "\xc2\xa0"))
			memset(at, ' ', 2);
	}
}

bool regions_parse(struct regions *regions, const char *origin, const char *text, struct error *err)
{
	if (strlen(text) > REGIONS_MOST_BYTES)
		return fail_usage(err, "%s is over %d MiB", origin ? origin : "the definition",
		                  REGIONS_MOST_BYTES >> 20);
	if (text[strspn(text, " \t\r\n")] == '<')
		return regions_parse_xml(regions, origin ? origin : "regions", text, err);
	char *rest = arena_text(&regions->arena, text, strlen(text));
	replace_no_break_spaces(rest);
	const char *line_end = strchr(text, '\n') ? "\n" : "\r";
	bool has_any = false;
	for (int number = 1; rest; number++) {
		char *line = trim(strsep(&rest, line_end));
		SCOPED(mem) char *typed = mem_strdup(line);
		if (!*line || *line == '#')
			continue;
		has_any = true;
		if (!parse_line(regions, line, err))
			return origin ? fail_while(err, "%s:%d", origin, number)
			              : fail_while(err, "in the region '%.200s'", typed);
	}
	return has_any || !origin || fail_usage(err, "%s defines no region", origin);
}

bool regions_read_file(struct regions *regions, const char *path, struct error *err)
{
	SCOPED(buffer) struct buffer bytes = {0}, text = {0};
	if (!file_read_path(path, &bytes, REGIONS_MOST_BYTES))
		return errno == EFBIG ? fail_usage(err, "%s is over %d MiB", path, REGIONS_MOST_BYTES >> 20)
		                      : fail_os(err, "reading %s", path);
	return (encoding_to_utf8(buffer_text(&bytes), bytes.count, &text, err) ||
	        fail_while(err, "reading %s", path)) &&
	       regions_parse(regions, path, buffer_text(&text), err);
}
