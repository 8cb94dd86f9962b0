#include "trace/stencil.h"

#include <inttypes.h>
#include <math.h>

#include "base/decimal.h"
#include "base/real.h"

static void add_number(struct buffer *out, enum stencil_hole hole, uint64_t number)
{
	double real;
	memcpy(&real, &number, sizeof(real));
	if (hole <= HOLE_UNSIGNED) {
		bool is_negative = hole == HOLE_SIGNED && (int64_t)number < 0;
		vec_reserve(out, 1 + DECIMAL_MOST_BYTES);
		out->items[out->count] = '-';
		out->count =
		        put_decimal(out->items + out->count + is_negative, is_negative ? -number : number) - out->items;
	} else if (hole == HOLE_FLAG) {
		buffer_add_text(out, number ? "true" : "false");
	} else if (hole == HOLE_ADDRESS) {
		buffer_printf(out, "0x%" PRIx64, number);
	} else if (isfinite(real)) {
		real_add_text(out, real, hole == HOLE_FLOAT);
	} else {
		buffer_add_text(out, "null");
	}
}

void stencil_fill(struct string text, const uint64_t *numbers, unsigned count, struct buffer *out)
{
	const char *start = text.text, *end = start + text.length;
	for (const char *at = start; count && at < end; at++) {
		if ((uint8_t)(*at - HOLE_SIGNED) >= HOLE_LAST)
			continue;
		buffer_add(out, start, at - start);
		add_number(out, *at, *numbers++);
		start = at + 1;
		count--;
	}
	buffer_add(out, start, end - start);
}
