#include "base/encoding.h"

#include <iconv.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static bool convert(const char *encoding, const void *bytes, size_t size, struct buffer *out)
{
	iconv_t converter = iconv_open("UTF-8", encoding);
	if ((intptr_t)converter == -1)
		return false;
	size_t room = 3 * size + 1;
	vec_reserve(out, room);
	char *from = (char *)bytes, *to = out->items + out->count;
	bool converted = !size || iconv(converter, &from, &size, &to, &room) != (size_t)-1;
	iconv_close(converter);
	if (converted)
		out->count = (size_t)(to - out->items);
	return converted;
}

// Without a mark, the zero half of its first character shows UTF-16.
static const char *wide_encoding(const uint8_t *bytes, size_t size)
{
	if (size < 2)
		return NULL;
	if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]))
		return "UTF-16LE";
	return (bytes[0] == 0xfe && bytes[1] == 0xff) || !bytes[0] ? "UTF-16BE" : NULL;
}

bool encoding_to_utf8(const void *bytes, size_t size, struct buffer *out, struct error *err)
{
	SCOPED(buffer) struct buffer text = {0};
	const char *wide = wide_encoding(bytes, size);
	bool converted = wide ? convert(wide, bytes, size, &text)
	                      : convert("UTF-8", bytes, size, &text) || convert("WINDOWS-1252", bytes, size, &text);
	if (!converted || strlen(buffer_text(&text)) != text.count)
		return fail(err, "this is not text in UTF-8 or UTF-16");
	const char *start = text.items;
	while (!strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		start += strlen(BYTE_ORDER_MARK);
	buffer_add_text(out, start);
	return true;
}
