#include "symbols/tracepoint_json.h"

#include <arpa/inet.h>

#include "base/decimal.h"
#include "base/text.h"

// The kernel's half with five levels of page tables, less the top 10 MiB: those hold nothing, and look like errors.
#define FIRST_KERNEL_ADDRESS 0xff00000000000000ULL
#define END_KERNEL_ADDRESS 0xffffffffff600000ULL
// A signed number of this size is far more likely to be just that.
#define LEAST_PLAUSIBLE_NUMBER (-(INT64_C(1) << 40))

enum {
	GENERATION_OBJECTS = 1 << 17
};

static bool looks_like_address(uint64_t value)
{
	return value >= FIRST_KERNEL_ADDRESS && value < END_KERNEL_ADDRESS;
}

static uint64_t read_word(const uint8_t *data, size_t size_bytes)
{
	switch (size_bytes) {
	case 1:
		return *data;
	case 2:
		return *(uint16_t *)memcpy(&(uint16_t){0}, data, 2);
	case 4:
		return *(uint32_t *)memcpy(&(uint32_t){0}, data, 4);
	default:
		return *(uint64_t *)memcpy(&(uint64_t){0}, data, 8);
	}
}

static void add_decimal(struct buffer *out, uint64_t number)
{
	vec_reserve(out, DECIMAL_MOST_BYTES);
	out->count = put_decimal(out->items + out->count, number) - out->items;
}

static void add_hex(struct buffer *out, uint64_t number, unsigned digits)
{
	while (digits--)
		buffer_add_char(out, "0123456789abcdef"[number >> 4 * digits & 15]);
}

static void add_prefixed_hex(struct buffer *out, uint64_t number)
{
	buffer_add_text(out, "0x");
	add_hex(out, number, 16 - __builtin_clzll(number | 1) / 4);
}

// Without quotes.
static void add_kernel_address(struct tracepoint_json *json, uint64_t address)
{
	uint32_t number = idmap_get(&json->objects, address);
	const char *function = number ? NULL : json->function_at(json->context, address);
	if (function) {
		text_escape(&json->text, string_of(function), SYNTAX_JSON);
		return;
	}
	if (!number) {
		number = idmap_get(&json->older_objects, address);
		number = number ? number : (json->object_count = json->object_count % UINT32_MAX + 1);
		if (json->objects.count == GENERATION_OBJECTS) {
			idmap_cleanup(&json->older_objects);
			json->older_objects = EXCHANGE(json->objects, (struct idmap){0});
		}
		*idmap_slot(&json->objects, address) = number;
	}
	buffer_add_char(&json->text, '#');
	add_decimal(&json->text, number);
}

static void add_pointer(struct tracepoint_json *json, uint64_t value)
{
	buffer_add_char(&json->text, '"');
	if (looks_like_address(value))
		add_kernel_address(json, value);
	else
		add_prefixed_hex(&json->text, value);
	buffer_add_char(&json->text, '"');
}

static void add_number(struct tracepoint_json *json, uint64_t value, size_t size_bytes, bool is_signed)
{
	unsigned unused_bits = 64 - 8 * size_bytes;
	int64_t extended = (int64_t)(value << unused_bits) >> unused_bits;
	if (looks_like_address(value) && !(is_signed && extended > LEAST_PLAUSIBLE_NUMBER)) {
		add_pointer(json, value);
	} else if (extended < 0 && (is_signed || value >= END_KERNEL_ADDRESS)) {
		buffer_add_char(&json->text, '-');
		add_decimal(&json->text, -(uint64_t)extended);
	} else {
		add_decimal(&json->text, value);
	}
}

void tracepoint_json_add_text(struct tracepoint_json *json, const char *text, size_t size_bytes)
{
	enum {
		DIGITS = 16
	};
	const char *end = text + strnlen(text, size_bytes);
	buffer_add_char(&json->text, '"');
	for (const char *at = text; end - at >= DIGITS; at++) {
		if ((at[0] | 0x20) != 'f' || (at[1] | 0x20) != 'f')
			continue;
		char digits[DIGITS + 1] = "";
		uint64_t address = strtoull(memcpy(digits, at, DIGITS), NULL, 16);
		if (!looks_like_address(address))
			continue;
		text_escape(&json->text, (struct string){text, at - text}, SYNTAX_JSON);
		add_kernel_address(json, address);
		text = at + DIGITS;
		at = text - 1;
	}
	text_escape(&json->text, (struct string){text, end - text}, SYNTAX_JSON);
	buffer_add_char(&json->text, '"');
}

static bool add_label(struct buffer *out, const struct tracepoint_field *field, uint64_t value)
{
	VEC_FOR(label, &field->labels) {
		if (label->value == value) {
			text_add_value(out, string_of(label->text), SYNTAX_JSON);
			return true;
		}
	}
	return false;
}

static void add_flags(struct buffer *out, const struct tracepoint_field *field, uint64_t value)
{
	buffer_add_char(out, '"');
	VEC_FOR(label, &field->labels) {
		if (!label->value || (value & label->value) != label->value)
			continue;
		text_escape(out, string_of(label->text), SYNTAX_JSON);
		value &= ~label->value;
		if (value)
			buffer_add_char(out, '|');
	}
	if (value)
		add_prefixed_hex(out, value);
	buffer_add_char(out, '"');
}

static void add_array(struct tracepoint_json *json, const struct tracepoint_field *field, const uint8_t *data,
                      size_t size_bytes)
{
	buffer_add_char(&json->text, '[');
	for (size_t at = 0; at + field->element_bytes <= size_bytes; at += field->element_bytes) {
		if (at)
			buffer_add_char(&json->text, ',');
		add_number(json, read_word(data + at, field->element_bytes), field->element_bytes, field->is_signed);
	}
	buffer_add_char(&json->text, ']');
}

static void add_bytes(struct buffer *out, const uint8_t *data, size_t size_bytes)
{
	buffer_add_char(out, '"');
	for (size_t at = 0; at < size_bytes;) {
		if (at % 8 == 0 && at + 8 <= size_bytes && looks_like_address(read_word(data + at, 8))) {
			buffer_add_text(out, "????????????????");
			at += 8;
		} else {
			add_hex(out, data[at++], 2);
		}
	}
	buffer_add_char(out, '"');
}

// With four levels of page tables, that is: the wider test would hide one true IPv6 address in a hundred.
static bool holds_address(const uint8_t *data, size_t size_bytes)
{
	for (size_t at = 0; at + 8 <= size_bytes; at += 8)
		if (read_word(data + at, 8) >> 47 == UINT64_MAX >> 47 && looks_like_address(read_word(data + at, 8)))
			return true;
	return false;
}

static bool add_network_address(struct buffer *out, enum field_meaning meaning, const uint8_t *data, size_t size_bytes)
{
	struct sockaddr_in6 six = {0};
	struct sockaddr_in four;
	memcpy(&six, data, MIN(size_bytes, sizeof(six)));
	memcpy(&four, &six, sizeof(four));
	// Some tracepoints leave an address that they do not use as they found it.
	if (meaning == MEANS_IPV6 && holds_address(data, size_bytes))
		return false;
	char text[INET6_ADDRSTRLEN];
	if (meaning != MEANS_SOCKET_ADDRESS)
		buffer_printf(out, "\"%s\"",
		              inet_ntop(meaning == MEANS_IPV4 ? AF_INET : AF_INET6, &six, text, sizeof(text)));
	else if (four.sin_family == AF_INET)
		buffer_printf(out, "\"%s:%u\"", inet_ntop(AF_INET, &four.sin_addr, text, sizeof(text)),
		              ntohs(four.sin_port));
	else if (six.sin6_family == AF_INET6)
		buffer_printf(out, "\"[%s]:%u\"", inet_ntop(AF_INET6, &six.sin6_addr, text, sizeof(text)),
		              ntohs(six.sin6_port));
	else
		return false;
	return true;
}

static void add_scalar(struct tracepoint_json *json, const struct tracepoint_field *field, uint64_t value)
{
	enum {
		MINOR_BITS = 20
	};
	struct buffer *out = &json->text;
	if (field->meaning == MEANS_POINTER) {
		add_pointer(json, value);
	} else if (field->meaning == MEANS_DEVICE) {
		buffer_add_char(out, '"');
		add_decimal(out, (uint32_t)value >> MINOR_BITS);
		buffer_add_char(out, ':');
		add_decimal(out, value % (1 << MINOR_BITS));
		buffer_add_char(out, '"');
	} else if (add_label(out, field, value)) {
		return;
	} else if (field->meaning == MEANS_FLAGS && !looks_like_address(value)) {
		add_flags(out, field, value);
	} else {
		add_number(json, value, field->size_bytes, field->is_signed);
	}
}

// False if it is unknown or left out.
static bool add_value(struct tracepoint_json *json, const struct tracepoint_field *field, const uint8_t *data,
                      size_t all_bytes)
{
	if (field->is_payload)
		return false;
	size_t offset = field->offset, size_bytes = field->size_bytes;
	if (field->place != PLACE_FIXED) {
		if (offset + 4 > all_bytes)
			return false;
		uint32_t place = read_word(data + offset, 4);
		offset = (place & UINT16_MAX) + (field->place == PLACE_RELATIVE ? offset + 4 : 0);
		size_bytes = place >> 16;
	}
	if (offset + size_bytes > all_bytes)
		return false;
	if (field->owner_offset && (field->owner_offset + 4U > all_bytes ||
	                            json->is_outsider(json->context, read_word(data + field->owner_offset, 4))))
		return false;
	data += offset;
	if (field->meaning < MEANS_TEXT)
		add_scalar(json, field, read_word(data, size_bytes));
	else if (field->meaning == MEANS_TEXT)
		tracepoint_json_add_text(json, (const char *)data, size_bytes);
	else if (field->meaning == MEANS_ARRAY)
		add_array(json, field, data, size_bytes);
	else if (field->meaning == MEANS_BYTES || field->meaning == MEANS_IDENTIFIER)
		add_bytes(&json->text, data, size_bytes);
	else
		return add_network_address(&json->text, field->meaning, data, size_bytes);
	return true;
}

struct string tracepoint_json_write(struct tracepoint_json *json, const struct tracepoint_format *format,
                                    const uint8_t *data, size_t size_bytes)
{
	struct buffer *out = &json->text;
	out->count = 0;
	buffer_add_char(out, '{');
	VEC_FOR(field, &format->fields) {
		if (field != format->fields.items)
			buffer_add_char(out, ',');
		buffer_add(out, field->key.text, field->key.length);
		if (!add_value(json, field, data, size_bytes))
			buffer_add_text(out, "null");
	}
	buffer_add_char(out, '}');
	return string_in(out);
}

void tracepoint_json_cleanup(struct tracepoint_json *json)
{
	buffer_cleanup(&json->text);
	idmap_cleanup(&json->objects);
	idmap_cleanup(&json->older_objects);
}
