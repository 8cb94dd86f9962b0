// Short texts that millions of lines repeat. One is copied as a piece of constant size, which takes a few instructions
// where a copy of its own length takes a call. So the text and the line both have `piece_bytes` to spare.
#pragma once

#include "base/text.h"

// Takes the text out of `scratch`.
static inline struct string piece_keep(struct arena *arena, struct buffer *scratch, size_t piece_bytes)
{
	char *text = arena_alloc(arena, scratch->count + piece_bytes);
	memcpy(text, buffer_text(scratch), scratch->count);
	return (struct string){text, EXCHANGE(scratch->count, 0)};
}

// Returns the end of the text.
static inline char *put_piece(char *at, struct string text, size_t piece_bytes)
{
	if (text.length <= piece_bytes)
		memcpy(at, text.text, piece_bytes);
	else
		memcpy(at, text.text, text.length);
	return at + text.length;
}
