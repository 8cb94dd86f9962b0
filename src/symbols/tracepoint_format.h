// Where a tracepoint's fields lie and what they mean, from their types and from how the kernel prints them.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strings.h"

enum field_place {
	PLACE_FIXED,
	PLACE_DYNAMIC,  // the field holds the offset and size of its data
	PLACE_RELATIVE, // the same, with the offset from the field's end
};

enum field_meaning {
	MEANS_NUMBER,
	MEANS_POINTER,
	MEANS_LABEL, // one of `labels`
	MEANS_FLAGS, // any of them
	MEANS_DEVICE,
	MEANS_TEXT, // from here on, a field is more than one word
	MEANS_ARRAY,
	MEANS_BYTES,
	MEANS_IDENTIFIER, // bytes that the kernel prints as a hardware address or a UUID
	MEANS_IPV4,
	MEANS_IPV6,
	MEANS_SOCKET_ADDRESS,
};

struct tracepoint_field {
	const char *name;
	struct string key; // as JSON, with the colon
	uint16_t offset, size_bytes, element_bytes;
	enum field_place place;
	enum field_meaning meaning;
	bool is_signed;
	bool is_payload;       // its value stays out of the trace
	uint16_t owner_offset; // if the field is the id or name of a thread: that of the id; else 0
	VEC(struct field_label {
		uint64_t value;
		const char *text;
	}) labels;
};

struct tracepoint_format {
	int id; // the kernel's
	VEC(struct tracepoint_field) fields;
	uint16_t fixed_bytes;
	struct arena arena;
};

// `format` starts zeroed, and needs its cleanup after a failure too.
bool tracepoint_format_parse(const char *text, size_t size, struct tracepoint_format *format, struct error *err);
void tracepoint_format_cleanup(struct tracepoint_format *format);
