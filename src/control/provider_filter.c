#include "control/provider_filter.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/channel_layout.h"
#include "base/parse.h"
#include "base/suggest.h"

static const char *const levels[] = {"all", "critical", "error", "warning", "info", "verbose"};

static bool read_keywords(const char *text, uint64_t *keywords_out, struct error *err)
{
	*keywords_out = 0;
	if (*text && strcasecmp(text, "all") != 0 && strcmp(text, "*") != 0 && !parse_unsigned(text, keywords_out))
		return fail_usage(err,
		                  "'%.100s' is not keywords, which are a mask of 64 bits such as 0x5; for a level "
		                  "alone, write provider:NAME::LEVEL",
		                  text);
	*keywords_out = *keywords_out ? *keywords_out : UINT64_MAX;
	return true;
}

static bool read_level(const char *text, uint64_t *level_out, struct error *err)
{
	uint64_t level = 0;
	if (isdigit((unsigned char)*text) && (!parse_unsigned(text, &level) || level > PROVIDER_ALL_LEVELS))
		return fail_usage(err, "'%.100s' is not a level: they go from 1, critical, to 5, verbose", text);
	while (*text && !isdigit((unsigned char)*text) && strcasecmp(text, levels[level]) != 0)
		if (++level == COUNT_OF(levels))
			return fail_unknown(err, "level", text, levels, COUNT_OF(levels));
	*level_out = level ? level : PROVIDER_ALL_LEVELS;
	return true;
}

// Cuts the next part off, without the spaces around it.
static const char *next_part(char **rest)
{
	return *rest ? trim(strsep(rest, ":")) : "";
}

bool provider_filter_add(const char *word, enum provider_stacks stacks, struct buffer *request, struct error *err)
{
	SCOPED(mem) char *copy = mem_strdup(word + strlen(PROVIDER_PREFIX));
	char *rest = copy;
	const char *name = next_part(&rest);
	uint64_t keywords = 0, level = 0;
	if (!*name || strchr(name, '\n'))
		return fail_usage(err, "a provider needs a name, as in provider:game, or provider:* for all");
	if (!read_keywords(next_part(&rest), &keywords, err) || !read_level(next_part(&rest), &level, err))
		return false;
	const char *last = next_part(&rest);
	if (rest || (*last && strcasecmp(last, "stack") != 0 && strcasecmp(last, "stacks") != 0))
		return fail_usage(err, "only :stack can follow the level in '%.100s'", word);
	buffer_printf(request, "%" PRIx64 " %" PRIu64 " %d %s\n", keywords, level,
	              *last ? PROVIDER_STACKS_ALWAYS : stacks, name);
	return request->count < CHANNEL_REQUEST_BYTES ||
	       fail_usage(err, "the providers take more than %d bytes to name: use * in names", CHANNEL_REQUEST_BYTES);
}
