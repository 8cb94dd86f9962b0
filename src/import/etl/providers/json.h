// Writes the values of Windows as the JSON of an event's `fields`. Numbers go into a stencil (trace/stencil.h), which
// spares formatting and compressing them. A zeroed writer is ready for etw_json_begin.
#pragma once

#include "import/etl/record.h"
#include "trace/stencil.h"

struct etw_json {
	struct buffer text, scratch;
	uint64_t numbers[STENCIL_MOST_NUMBERS];
	unsigned number_count;
};

void etw_json_begin(struct etw_json *json);

// Valid until the next begins.
struct string etw_json_finish(struct etw_json *json);

void etw_json_cleanup(struct etw_json *json);

static inline void etw_json_literal(struct etw_json *json, const char *text)
{
	buffer_add(&json->text, text, strlen(text));
}

// Each value is followed by a comma, which gives way to the bracket.
static inline void etw_json_close(struct etw_json *json, char bracket)
{
	json->text.count -= json->text.items[json->text.count - 1] == ',';
	buffer_add_char(&json->text, bracket);
}

static inline void etw_json_number(struct etw_json *json, enum stencil_hole hole, uint64_t number)
{
	if (json->number_count == STENCIL_MOST_NUMBERS) {
		stencil_fill((struct string){&(char){hole}, 1}, &(uint64_t){number}, 1, &json->text);
		return;
	}
	json->numbers[json->number_count++] = number;
	buffer_add_char(&json->text, hole);
}

// Those below write strings, or null for what is not valid.

static inline void etw_json_hex(struct etw_json *json, uint64_t number)
{
	buffer_add_char(&json->text, '"');
	etw_json_number(json, HOLE_ADDRESS, number);
	buffer_add_char(&json->text, '"');
}

// These two stop at a zero, which they step over, or at the end.
void etw_json_wide(struct etw_json *json, struct cursor *text);
void etw_json_narrow(struct etw_json *json, struct cursor *text);

void etw_json_bytes(struct etw_json *json, struct cursor bytes);
void etw_json_guid(struct etw_json *json, struct etl_guid guid);
void etw_json_filetime(struct etw_json *json, uint64_t time);
void etw_json_systemtime(struct etw_json *json, struct cursor *from);
void etw_json_sid(struct etw_json *json, struct cursor *from);

// Bytes that are no such address are written in hex.
void etw_json_ip_address(struct etw_json *json, struct cursor bytes);
void etw_json_socket_address(struct etw_json *json, struct cursor bytes);
