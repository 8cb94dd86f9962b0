#include "symbols/pdb/symbol_path.h"

#include <ctype.h>

#include "base/parse.h"

static char *trimmed(char *text)
{
	static const char blanks[] = " \t\r\n\"";
	text += strspn(text, blanks);
	for (char *end = text + strlen(text); end > text && strchr(blanks, end[-1]);)
		*--end = 0;
	return text;
}

static bool accept(char **text, const char *prefix)
{
	if (!starts_with_any_case(*text, prefix))
		return false;
	*text += strlen(prefix);
	return true;
}

static bool is_url(char *text)
{
	return accept(&text, "http://") || accept(&text, "https://");
}

// A drive or a share, in a setting that was copied from Windows.
static bool is_on_windows(const char *folder)
{
	return (isalpha((unsigned char)folder[0]) && folder[1] == ':') || folder[0] == '\\' || folder[0] == '%';
}

static const char *joined(struct symbol_path *path, const char *start, const char *end)
{
	SCOPED(mem) char *text = mem_printf("%s%s", start, end);
	return arena_text(&path->arena, text, strlen(text));
}

static const char *default_cache(struct symbol_path *path)
{
	const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	if (caches && *caches == '/')
		return joined(path, caches, "/wholetrace/symbols");
	return home && *home ? joined(path, home, "/.cache/wholetrace/symbols") : NULL;
}

// Returns the folder as it is here. No shell expands a ~ in the middle of a word.
static const char *add_store(struct symbol_path *path, const char *folder)
{
	const char *home = getenv("HOME");
	if (!*folder || is_on_windows(folder))
		folder = default_cache(path);
	else if (home && starts_with(folder, "~/"))
		folder = joined(path, home, folder + 1);
	if (folder)
		vec_push(&path->sources, (struct symbol_source){folder});
	return folder;
}

// Stores, and perhaps servers after them. The first store that is a folder of ours is the cache.
static bool add_chain(struct symbol_path *path, char *chain, struct error *err)
{
	const char *cache = NULL;
	while (chain) {
		char *link = trimmed(strsep(&chain, "*"));
		if (is_url(link)) {
			cache = cache ? cache : path->cache ? path->cache : add_store(path, "");
			for (char *end = link + strlen(link); end[-1] == '/';)
				*--end = 0;
			vec_push(&path->sources, (struct symbol_source){link, true, cache});
		} else if (strstr(link, "://")) {
			return fail_usage(err, "a symbol server's address starts with https:// or http://");
		} else {
			const char *store = add_store(path, link);
			cache = cache ? cache : store;
		}
	}
	return true;
}

bool is_symbol_path(const char *text)
{
	return (strpbrk(text, "*;") || strstr(text, "://")) && access(text, F_OK);
}

bool symbol_path_add(struct symbol_path *path, const char *text,
                     bool (*on_plain)(void *context, const char *part, struct error *err), void *context,
                     struct error *err)
{
	for (char *rest = arena_text(&path->arena, text, strlen(text)); rest;) {
		char *part = trimmed(strsep(&rest, ";"));
		if (accept(&part, "symsrv*symsrv.dll*") || accept(&part, "srv*") || strstr(part, "://")) {
			if (!add_chain(path, part, err))
				return false;
		} else if (accept(&part, "cache*")) {
			path->cache = add_store(path, trimmed(part));
		} else if (*part && !is_on_windows(part)) {
			const char *folder = add_store(path, part);
			if (on_plain && !on_plain(context, folder, err))
				return false;
		}
	}
	return true;
}

void symbol_path_cleanup(struct symbol_path *path)
{
	vec_free(&path->sources);
	arena_cleanup(&path->arena);
}
