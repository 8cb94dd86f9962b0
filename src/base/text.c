#include "base/text.h"

#include <locale.h>
#include <pthread.h>
#include <wchar.h>

struct character {
	uint32_t code;
	uint8_t size_bytes;
	bool valid;
};

static bool is_continuation(char byte)
{
	return (byte & 0xc0) == 0x80;
}

// mbrtowc would do, but glibc's accepts codes beyond Unicode, which JSON and XML readers refuse.
static struct character decode(const char *at, const char *end)
{
	uint8_t lead = *at;
	if (lead < 0x80)
		return (struct character){lead, 1, true};
	struct character bad = {lead, 1, false};
	uint8_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
	if (lead < 0xc2 || lead > 0xf4 || end - at < size)
		return bad;
	uint32_t code = lead & (0x7f >> size);
	for (int i = 1; i < size; i++) {
		if (!is_continuation(at[i]))
			return bad;
		code = code << 6 | (at[i] & 0x3f);
	}
	static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
	if (code < least[size] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return bad;
	return (struct character){code, size, true};
}

// Controls, line breaks, changes of writing direction, and the two codes that XML forbids.
static bool is_harmful(uint32_t code)
{
	return code < ' ' || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069) || code == 0xfffe ||
	       code == 0xffff;
}

static const char *const replacements[][128] = {
        [SYNTAX_TERMINAL] = {['\n'] = "\\n", ['\t'] = "\\t", ['\r'] = "\\r"},
        [SYNTAX_CSV] = {['\n'] = "\n", ['\t'] = "\t", ['\r'] = "\\r", ['"'] = "\"\""},
        [SYNTAX_JSON] = {['\n'] = "\\n", ['\t'] = "\\t", ['\r'] = "\\r", ['"'] = "\\\"", ['\\'] = "\\\\"},
        [SYNTAX_XML] = {['\n'] = "\\n",
                        ['\t'] = "\\t",
                        ['\r'] = "\\r",
                        ['"'] = "&quot;",
                        ['&'] = "&amp;",
                        ['<'] = "&lt;",
                        ['>'] = "&gt;"},
};

static void add_character(struct buffer *out, const char *at, struct character character, enum syntax syntax)
{
	if (character.code < 128 && replacements[syntax][character.code])
		buffer_add_text(out, replacements[syntax][character.code]);
	else if (!character.valid)
		buffer_printf(out, syntax == SYNTAX_JSON ? "\\\\x%02x" : "\\x%02x", character.code);
	else if (is_harmful(character.code))
		buffer_printf(out, syntax == SYNTAX_JSON || character.code >= 128 ? "\\u%04x" : "\\x%02x",
		              character.code);
	else
		buffer_add(out, at, character.size_bytes);
}

void text_escape(struct buffer *out, struct string text, enum syntax syntax)
{
	for (size_t done = 0; done < text.length;) {
		size_t plain = done;
		while (plain < text.length && text.text[plain] >= ' ' && text.text[plain] < 0x7f &&
		       !replacements[syntax][(uint8_t)text.text[plain]])
			plain++;
		buffer_add(out, text.text + done, plain - done);
		if (plain == text.length)
			break;
		struct character character = decode(text.text + plain, text.text + text.length);
		add_character(out, text.text + plain, character, syntax);
		done = plain + character.size_bytes;
	}
}

// How many of the first bytes are in the set, or are not.
static size_t span(struct string text, size_t from, const char *set, bool inside)
{
	while (from < text.length && (text.text[from] && strchr(set, text.text[from])) == inside)
		from++;
	return from;
}

bool text_is_formula(struct string text)
{
	size_t first = span(text, 0, " \t\n", true);
	if (span(text, first, "=+-@", true) == first)
		return false;
	bool negative_number = text.text[first] == '-' && span(text, first + 1, "0123456789.", true) == text.length;
	return !negative_number;
}

void text_add_value(struct buffer *out, struct string text, enum syntax syntax)
{
	// Some spreadsheets split at semicolons and tabs. Quotes also tell empty text from NULL.
	bool quoted = syntax == SYNTAX_JSON ||
	              (syntax == SYNTAX_CSV && (!text.length || span(text, 0, ",;\"\t\n", false) < text.length));
	if (quoted)
		buffer_add_char(out, '"');
	if (syntax == SYNTAX_CSV && text_is_formula(text))
		buffer_add_char(out, '\'');
	text_escape(out, text, syntax);
	if (quoted)
		buffer_add_char(out, '"');
}

static locale_t unicode_locale;

static void load_unicode_locale(void)
{
	unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static size_t character_width(uint32_t code)
{
	if (code < 0x300)
		return 1;
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load_unicode_locale);
	locale_t previous = uselocale(unicode_locale);
	int width = wcwidth((wchar_t)code);
	uselocale(previous);
	return width < 0 ? 1 : width;
}

// The bytes of the longest start that fits `*width` columns, which becomes the columns that it takes.
static size_t fit_start(struct string text, size_t *width)
{
	size_t used = 0, length = 0;
	while (length < text.length) {
		struct character character = decode(text.text + length, text.text + text.length);
		size_t columns = character_width(character.code);
		if (used + columns > *width)
			break;
		used += columns;
		length += character.size_bytes;
	}
	*width = used;
	return length;
}

// The same for the longest end.
static size_t fit_end(struct string text, size_t *width)
{
	size_t used = 0, start = text.length;
	while (start) {
		size_t before = start - 1;
		while (before && is_continuation(text.text[before]))
			before--;
		size_t columns = character_width(decode(text.text + before, text.text + start).code);
		if (used + columns > *width)
			break;
		used += columns;
		start = before;
	}
	*width = used;
	return text.length - start;
}

size_t text_width(struct string escaped)
{
	size_t width = SIZE_MAX;
	fit_start(escaped, &width);
	return width;
}

size_t text_add_fitted(struct buffer *out, struct string escaped, size_t width, enum cut cut)
{
	size_t used = width;
	if (fit_start(escaped, &used) == escaped.length) {
		buffer_add(out, escaped.text, escaped.length);
		return used;
	}
	if (!width)
		return 0;
	size_t head = cut == CUT_END ? width - 1 : cut == CUT_MIDDLE ? width / 2 : 0;
	buffer_add(out, escaped.text, fit_start(escaped, &head));
	buffer_add_text(out, "…");
	size_t tail = cut == CUT_END ? 0 : width - 1 - head;
	size_t tail_bytes = tail ? fit_end(escaped, &tail) : 0;
	buffer_add(out, escaped.text + escaped.length - tail_bytes, tail_bytes);
	return head + 1 + tail;
}

void text_add_spaces(struct buffer *out, size_t count)
{
	if (!count)
		return;
	vec_reserve(out, count);
	memset(out->items + out->count, ' ', count);
	out->count += count;
}
