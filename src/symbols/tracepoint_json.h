// Writes a tracepoint's fields as a JSON object, without the kernel's addresses: one in code becomes its function, and
// any other a number such as "#12", which stays the same for as long as the address keeps turning up.
#pragma once

#include "symbols/tracepoint_format.h"

// Zero the rest.
struct tracepoint_json {
	const char *(*function_at)(void *context, uint64_t address); // NULL if there is none
	bool (*is_outsider)(void *context, uint32_t tid);            // its id and name are then left out
	void *context;

	struct buffer text;
	struct idmap objects, older_objects; // by address
	uint32_t object_count;
};

// A field that lies beyond `size_bytes` is null. The result lasts until the next call.
struct string tracepoint_json_write(struct tracepoint_json *json, const struct tracepoint_format *format,
                                    const uint8_t *data, size_t size_bytes);

// Appends a string to `text`. The kernel's messages can spell out addresses, which are replaced likewise.
void tracepoint_json_add_text(struct tracepoint_json *json, const char *text, size_t size_bytes);

void tracepoint_json_cleanup(struct tracepoint_json *json);
