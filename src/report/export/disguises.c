#include "report/export/disguises.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdbool.h>

#include "base/parse.h"

#define SEPARATORS "/\\"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define WORD_ENDS " \t\"'()<>[]{},;=*"

enum {
	LONGEST_SECRET = 255,
	LONGEST_NAME = 8192
};

// Whether a word is in a list that has a space on either side of each.
static bool is_listed(const char *list, const char *word, size_t length)
{
	for (const char *at = list; length && at[1]; at = strchr(at + 1, ' '))
		if (strcspn(at + 1, " ") == length && !strncasecmp(at + 1, word, length))
			return true;
	return false;
}

static const char *lowered(struct disguises *disguises, const char *text, size_t length)
{
	disguises->scratch.count = 0;
	for (size_t i = 0; i < length; i++)
		buffer_add_char(&disguises->scratch, (char)tolower((uint8_t)text[i]));
	return buffer_text(&disguises->scratch);
}

// Accounts that every machine has tell nothing, and are words in the names of functions.
static void learn(struct disguises *disguises, const char *name, size_t length)
{
	if (!length || length > LONGEST_SECRET || strspn(name, DIGITS ".") >= length ||
	    is_listed(" root user admin administrator default public shared guest system localhost ", name, length))
		return;
	strings_intern(&disguises->secrets, lowered(disguises, name, length), length);
	disguises->longest_secret = MAX(disguises->longest_secret, length);
}

void disguises_learn_name(struct disguises *disguises, const char *name)
{
	for (size_t length; name && *name; name += length + (name[length] != 0)) {
		length = strcspn(name, "\\@,");
		learn(disguises, name, length);
		learn(disguises, name, MIN(length, strcspn(name, ".")));
	}
}

void disguises_learn_homes(struct disguises *disguises, const char *text)
{
	for (const char *at = text; (at = strpbrk(at, SEPARATORS));) {
		at += strspn(at, SEPARATORS);
		size_t length = strcspn(at, SEPARATORS);
		if (!is_listed(" home users ", at, length))
			continue;
		const char *name = at + length + strspn(at + length, SEPARATORS);
		learn(disguises, name, strcspn(name, SEPARATORS "\"':"));
		learn(disguises, name, strcspn(name, SEPARATORS "\"': "));
	}
}

// Of the extension that a file's name ends in, with its dot, if it is a common one; else 0.
static size_t extension_length(const char *name, size_t length)
{
	const char *dot = memrchr(name, '.', length);
	bool is_common =
	        dot && is_listed(" a c cc cpp cxx h hh hpp s rs go py pyc js mjs cjs jsx ts tsx rb php lua java kt "
	                         "scala cs swift zig sh o so ko dll exe sys pdb jar class wasm txt log json xml "
	                         "yaml yml toml ini conf cfg csv html css md db sqlite dat bin tmp lock gz zip "
	                         "tar png jpg pdf ",
	                         dot + 1, name + length - dot - 1);
	return is_common ? name + length - dot : 0;
}

// A folder is known by its own name and its parent's number, so that `src` in one place says nothing of another.
static void add_path(struct disguises *disguises, const char *path, size_t length)
{
	uint32_t parent = 0;
	for (const char *at = path, *end = path + length; at < end;) {
		if (*at == '/' || *at == '\\') {
			buffer_add_char(&disguises->result, *at++);
			continue;
		}
		const char *stop = at;
		while (stop < end && *stop != '/' && *stop != '\\')
			stop++;
		struct buffer *key = &disguises->scratch;
		key->count = 0;
		buffer_add(key, &parent, sizeof(parent));
		buffer_add(key, at, stop - at);
		parent = strings_intern(&disguises->places, key->items, key->count);
		size_t kept = extension_length(at, stop - at);
		buffer_printf(&disguises->result, "name%u%.*s", parent, (int)kept, stop - kept);
		at = stop;
	}
}

static void add_numbered(struct disguises *disguises, const char *word, struct strings *pool, const char *text,
                         size_t length)
{
	buffer_printf(&disguises->result, "%s%u", word, strings_intern(pool, length ? text : "", length));
}

const char *disguise_path(struct disguises *disguises, struct string path)
{
	disguises->result.count = 0;
	add_path(disguises, path.text, path.length);
	return buffer_text(&disguises->result);
}

const char *disguise_text(struct disguises *disguises, struct string text)
{
	if (text.length &&
	    (text.text[0] == '/' || text.text[0] == '\\' || (text.length > 2 && !memcmp(text.text + 1, ":\\", 2))))
		return disguise_path(disguises, text);
	disguises->result.count = 0;
	add_numbered(disguises, "text", &disguises->texts, text.text, text.length);
	return buffer_text(&disguises->result);
}

static bool is_letter(char byte)
{
	return isalnum((uint8_t)byte) || (uint8_t)byte >= 0x80;
}

// Up to a line number, or else up to the brackets that close the name, since a path may have spaces.
static size_t path_extent(const char *at)
{
	for (const char *colon = at; (colon = strchr(colon + 1, ':'));) {
		size_t digits = strspn(colon + 1, DIGITS);
		if (digits && strchr(":)]>", colon[1 + digits]))
			return colon - at;
	}
	size_t length = strlen(at);
	while (length > 1 && strchr(")]>\"'", at[length - 1]))
		length--;
	return length;
}

// The length of a path or URL that starts here, or 0. Go's `net/http.Serve` and the kernel's `kworker/0:1` are none.
static size_t path_length(const char *at, bool starts_word)
{
	size_t lead = strspn(at, ".~"), scheme = 0;
	while (isalpha((uint8_t)at[scheme]))
		scheme++;
	bool is_rooted = (at[lead] == '/' || at[lead] == '\\') && at[lead + 1] && !strchr(" =(", at[lead + 1]);
	if (is_rooted || (scheme && at[scheme] == ':' && at[scheme + 1] && strchr(SEPARATORS, at[scheme + 1])))
		return path_extent(at);
	if (!starts_word)
		return 0;
	size_t length = strcspn(at, WORD_ENDS ":");
	bool has_line = at[length] == ':' && isdigit((uint8_t)at[length + 1]) && memchr(at, '.', length);
	bool is_file = *at == '$' || has_line || extension_length(at, length);
	return memchr(at, '\\', length) || (memchr(at, '/', length) && is_file) ? length : 0;
}

// One that starts with a full group that has a digit, as a network's does and `Face::add` does not.
static size_t ipv6_length(const char *at)
{
	char text[INET6_ADDRSTRLEN] = "";
	if (strspn(at, HEX_DIGITS) != 4 || strcspn(at, DIGITS ":") >= 4)
		return 0;
	size_t length = strspn(at, HEX_DIGITS ":");
	memcpy(text, at, MIN(length, sizeof(text) - 1));
	return !is_letter(at[length]) && inet_pton(AF_INET6, text, &(struct in6_addr){0}) == 1 ? length : 0;
}

// A program or a span may be named with its command line.
static bool starts_options(const char *at)
{
	return at[0] == '-' && isalpha((uint8_t)at[1 + (at[1] == '-')]);
}

// The length of an IPv4 address, a Windows account's SID or a mail address that starts here, or 0.
static size_t address_length(const char *at, bool starts_word)
{
	if (starts_with_any_case(at, "S-1-"))
		return 2 + strspn(at + 2, DIGITS "-");
	const char *end = at;
	int parts = 0;
	for (size_t digits; parts < 4 && (digits = strspn(end, DIGITS)) && digits <= 3; parts++)
		end += digits + (parts < 3 && end[digits] == '.');
	if (parts == 4)
		return end - at;
	size_t length = starts_word ? strcspn(at, WORD_ENDS ":") : 0;
	const char *sign = memchr(at, '@', length);
	bool is_mail = sign && sign > at && isalpha((uint8_t)sign[1]) && memchr(sign, '.', at + length - sign);
	return is_mail && !memchr(sign, '_', at + length - sign) ? length : 0;
}

// That of the longest learned name that starts here and ends with a word.
static size_t secret_length(struct disguises *disguises, const char *at)
{
	size_t length = strnlen(at, disguises->longest_secret);
	const char *lower = lowered(disguises, at, length);
	while (length && (is_letter(at[length]) || !strings_find(&disguises->secrets, lower, length)))
		length--;
	return length;
}

const char *disguise_name(struct disguises *disguises, const char *name)
{
	disguises->result.count = 0;
	const char *end = name + strnlen(name, LONGEST_NAME);
	SCOPED(mem) char *cut = *end ? mem_printf("%.*s", LONGEST_NAME, name) : NULL;
	name = cut ? cut : name;
	for (const char *at = name; *at;) {
		size_t length = 0;
		bool starts_word = at == name || strchr(WORD_ENDS ":", at[-1]);
		if (at > name && is_letter(at[-1])) {
			buffer_add_char(&disguises->result, *at++);
			continue;
		}
		if (at > name && at[-1] == ' ' && starts_options(at))
			add_numbered(disguises, "text", &disguises->texts, at, length = strlen(at));
		else if ((length = path_length(at, starts_word)))
			add_path(disguises, at, length);
		else if ((length = address_length(at, starts_word)) || (length = ipv6_length(at)))
			add_numbered(disguises, "text", &disguises->texts, at, length);
		else if ((length = secret_length(disguises, at)))
			add_numbered(disguises, "someone", &disguises->secrets, disguises->scratch.items, length);
		else
			buffer_add(&disguises->result, at, length = 1);
		at += length;
	}
	return buffer_text(&disguises->result);
}

void disguises_cleanup(struct disguises *disguises)
{
	strings_cleanup(&disguises->secrets);
	strings_cleanup(&disguises->places);
	strings_cleanup(&disguises->texts);
	buffer_cleanup(&disguises->result);
	buffer_cleanup(&disguises->scratch);
}
