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

bool encoding_to_utf8(const void *bytes, size_t size, struct buffer *out, struct error *err)
{
	SCOPED(buffer) struct buffer text = {0};
	bool is_wide = size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
	if (!convert(is_wide ? "UTF-16" : "UTF-8", bytes, size, &text) || strlen(buffer_text(&text)) != text.count)
		return fail(err, "this is neither UTF-8 nor UTF-16 with a byte order mark: save it again as UTF-8");
	size_t mark_bytes = strlen(BYTE_ORDER_MARK);
	buffer_add_text(out, text.items + (strncmp(text.items, BYTE_ORDER_MARK, mark_bytes) != 0 ? 0 : mark_bytes));
	return true;
}
