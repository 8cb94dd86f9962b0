// Text with numbers in it, stored as a stencil and the numbers apart. A writer that is given a TEXT in this form need
// not format or compress digits, which would be most of the work of a program's event. Readers get the finished text.
//
// Its bytes are a zero, which no other text has; the count of numbers; the text, with a hole for each; and the numbers,
// of 8 bytes each. In the file, the numbers are columns (docs/file-format.md).
#pragma once

#include "base/buffer.h"
#include "base/strings.h"

// The byte that stands for a number. A real that is not finite becomes null, as in JSON.
enum stencil_hole {
	HOLE_SIGNED = 1,
	HOLE_UNSIGNED,
	HOLE_FLAG,    // true or false
	HOLE_ADDRESS, // in hex, after 0x
	HOLE_DOUBLE,
	HOLE_FLOAT, // a double, with the digits of a float
	HOLE_LAST = HOLE_FLOAT
};

enum {
	STENCIL_HEAD_BYTES = 2,
	STENCIL_MOST_NUMBERS = 16
};

// 0 for plain text.
static inline unsigned stencil_number_count(const char *text, size_t length)
{
	return length >= STENCIL_HEAD_BYTES && !text[0] && (uint8_t)text[1] <= STENCIL_MOST_NUMBERS ? text[1] : 0;
}

// Appends the finished text. `text` is what lies between the head and the numbers.
void stencil_fill(struct string text, const uint64_t *numbers, unsigned count, struct buffer *out);
