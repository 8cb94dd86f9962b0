#include "import/etl/providers/payload.h"

#include "base/search.h"

// Arrays of empty things would otherwise make gigabytes of a few bytes.
enum {
	MOST_TEXT_PER_RECORD = 4096,
	MOST_TEXT_PER_BYTE = 64
};

struct decoder {
	struct etw_json *json;
	struct cursor rest;
	size_t most_text;
	uint8_t pointer_size;
};

static const struct number_type {
	uint8_t size; // 0 for a pointer's
	enum out_type out;
} number_types[IN_TYPE_COUNT] = {
        [IN_I8] = {1, OUT_SIGNED},      [IN_U8] = {1, OUT_UNSIGNED},       [IN_I16] = {2, OUT_SIGNED},
        [IN_U16] = {2, OUT_UNSIGNED},   [IN_I32] = {4, OUT_SIGNED},        [IN_U32] = {4, OUT_UNSIGNED},
        [IN_I64] = {8, OUT_SIGNED},     [IN_U64] = {8, OUT_UNSIGNED},      [IN_HEX32] = {4, OUT_HEX},
        [IN_HEX64] = {8, OUT_HEX},      [IN_POINTER] = {0, OUT_HEX},       [IN_SIZE] = {0, OUT_UNSIGNED},
        [IN_BOOL32] = {4, OUT_BOOLEAN}, [IN_FILETIME] = {8, OUT_FILETIME},
};

static void add_bit_labels(struct etw_json *json, const struct etw_map *map, uint64_t value)
{
	uint64_t unnamed = value;
	char before = '"';
	for (const struct etw_label *label = map->labels; unnamed && label < map->labels + map->count; label++) {
		if ((label->value & ~value) || !(label->value & unnamed))
			continue;
		buffer_add_char(&json->text, EXCHANGE(before, '|'));
		buffer_add(&json->text, label->text.text, label->text.length);
		unnamed &= ~label->value;
	}
	if (unnamed) {
		buffer_add_char(&json->text, before);
		etw_json_number(json, HOLE_ADDRESS, unnamed);
	}
	buffer_add_char(&json->text, '"');
}

static bool add_label(struct etw_json *json, const struct etw_map *map, uint64_t value)
{
	if (map->is_of_bits && value) {
		add_bit_labels(json, map, value);
		return true;
	}
	size_t at = COUNT_BEFORE(map->count, i, map->labels[i].value < value);
	if (at == map->count || map->labels[at].value != value)
		return false;
	buffer_add_char(&json->text, '"');
	buffer_add(&json->text, map->labels[at].text.text, map->labels[at].text.length);
	buffer_add_char(&json->text, '"');
	return true;
}

static void add_characters(struct etw_json *json, struct cursor text, bool is_wide)
{
	(is_wide ? etw_json_wide : etw_json_narrow)(json, &text);
}

static void add_number(struct decoder *decoder, struct etw_field *field)
{
	struct etw_json *json = decoder->json;
	const struct number_type *type = &number_types[field->in];
	unsigned size = type->size ? type->size : decoder->pointer_size, unused_bits = 64 - 8 * size;
	struct cursor *rest = &decoder->rest, bytes = cursor_over(rest->at, size);
	uint64_t value = size == 4   ? cursor_u32(rest)
	                 : size == 8 ? cursor_u64(rest)
	                 : size == 2 ? cursor_u16(rest)
	                             : cursor_u8(rest);
	field->latest = value;
	if (rest->failed || (field->map && add_label(json, field->map, value)))
		return;
	enum out_type out = field->out ? field->out : type->out;
	if (out == OUT_SIGNED)
		etw_json_number(json, HOLE_SIGNED, (uint64_t)((int64_t)(value << unused_bits) >> unused_bits));
	else if (out == OUT_HEX)
		etw_json_hex(json, value);
	else if (out == OUT_BOOLEAN)
		etw_json_number(json, HOLE_FLAG, value != 0);
	else if (out == OUT_FILETIME)
		etw_json_filetime(json, value);
	else if (out == OUT_TEXT && size <= 2)
		add_characters(json, bytes, size == 2);
	else if (out == OUT_IPV4)
		etw_json_ip_address(json, bytes);
	else
		etw_json_number(json, HOLE_UNSIGNED, out == OUT_PORT ? __builtin_bswap16(value) : value);
}

static void add_real(struct decoder *decoder, bool is_float)
{
	float single = 0;
	double real;
	cursor_read(&decoder->rest, is_float ? (void *)&single : &real, is_float ? sizeof(single) : sizeof(real));
	uint64_t bits;
	memcpy(&bits, is_float ? &(double){single} : &real, sizeof(bits));
	etw_json_number(decoder->json, is_float ? HOLE_FLOAT : HOLE_DOUBLE, bits);
}

static uint32_t read_amount(struct decoder *decoder, const struct amount *amount)
{
	if (amount->source == AMOUNT_PREFIXED)
		return cursor_u16(&decoder->rest);
	return amount->source == AMOUNT_FIELD ? (uint32_t)amount->field->latest : amount->fixed;
}

static struct cursor take_sized(struct decoder *decoder, const struct amount *amount, uint64_t item_size)
{
	return cursor_split(&decoder->rest, item_size * read_amount(decoder, amount));
}

static void add_string(struct decoder *decoder, const struct etw_field *field)
{
	bool is_wide = field->in == IN_WIDE_STRING;
	if (field->length.source)
		add_characters(decoder->json, take_sized(decoder, &field->length, 1 + is_wide), is_wide);
	else if (decoder->rest.left <= is_wide)
		cursor_fail(&decoder->rest);
	else
		(is_wide ? etw_json_wide : etw_json_narrow)(decoder->json, &decoder->rest);
}

static void add_binary(struct etw_json *json, struct cursor bytes, enum out_type out)
{
	if (out == OUT_IPV4 || out == OUT_IPV6)
		etw_json_ip_address(json, bytes);
	else if (out == OUT_SOCKET_ADDRESS)
		etw_json_socket_address(json, bytes);
	else if (out == OUT_TEXT)
		add_characters(json, bytes, false);
	else
		etw_json_bytes(json, bytes);
}

static void add_field(struct decoder *decoder, struct etw_field *field);

static void add_struct(struct decoder *decoder, struct etw_field *members)
{
	buffer_add_char(&decoder->json->text, '{');
	for (struct etw_field *member = members; member && !decoder->rest.failed; member = member->next)
		add_field(decoder, member);
	etw_json_close(decoder->json, '}');
}

static void add_value(struct decoder *decoder, struct etw_field *field)
{
	static const struct amount prefixed = {AMOUNT_PREFIXED}, ipv6 = {AMOUNT_FIXED, 16};
	struct etw_json *json = decoder->json;
	switch (field->in) {
	case IN_NOTHING:
		etw_json_literal(json, "null");
		break;
	case IN_WIDE_STRING:
	case IN_STRING:
		add_string(decoder, field);
		break;
	case IN_COUNTED_WIDE_STRING:
	case IN_COUNTED_STRING:
		add_characters(json, take_sized(decoder, &prefixed, 1), field->in == IN_COUNTED_WIDE_STRING);
		break;
	case IN_BINARY:
		add_binary(json,
		           take_sized(decoder, field->out == OUT_IPV6 && !field->length.source ? &ipv6 : &field->length,
		                      1),
		           field->out);
		break;
	case IN_COUNTED_BINARY:
		add_binary(json, take_sized(decoder, &prefixed, 1), field->out);
		break;
	case IN_FLOAT:
	case IN_DOUBLE:
		add_real(decoder, field->in == IN_FLOAT);
		break;
	case IN_GUID:
		etw_json_guid(json, etl_guid_read(&decoder->rest));
		break;
	case IN_SYSTEMTIME:
		etw_json_systemtime(json, &decoder->rest);
		break;
	case IN_USER_SID:
	case IN_SID:
		cursor_take(&decoder->rest, field->in == IN_USER_SID ? 2 * decoder->pointer_size : 0);
		etw_json_sid(json, &decoder->rest);
		break;
	case IN_STRUCT:
		add_struct(decoder, field->members);
		break;
	case IN_REST:
		etw_json_number(json, HOLE_UNSIGNED, cursor_split(&decoder->rest, decoder->rest.left).left);
		break;
	case IN_UNKNOWN:
		cursor_fail(&decoder->rest);
		break;
	default:
		add_number(decoder, field);
	}
}

static void end_value(struct decoder *decoder)
{
	buffer_add_char(&decoder->json->text, ',');
	if (decoder->json->text.count > decoder->most_text)
		cursor_fail(&decoder->rest);
}

static void add_array(struct decoder *decoder, struct etw_field *field)
{
	if (field->out == OUT_TEXT && field->in >= IN_I8 && field->in <= IN_U16) {
		unsigned size = number_types[field->in].size;
		add_characters(decoder->json, take_sized(decoder, &field->count, size), size == 2);
		return;
	}
	buffer_add_char(&decoder->json->text, '[');
	for (uint32_t left = read_amount(decoder, &field->count); left && !decoder->rest.failed; left--) {
		add_value(decoder, field);
		end_value(decoder);
	}
	etw_json_close(decoder->json, ']');
}

// A copy of a fixed size needs no call.
static void add_key(struct buffer *out, struct string key)
{
	vec_reserve(out, key.length + ETW_KEY_STEP);
	char *to = out->items + out->count;
	out->count += key.length;
	for (size_t done = 0; done < key.length; done += ETW_KEY_STEP)
		memcpy(to + done, key.text + done, ETW_KEY_STEP);
}

static void add_field(struct decoder *decoder, struct etw_field *field)
{
	add_key(&decoder->json->text, field->key);
	if (field->count.source)
		add_array(decoder, field);
	else
		add_value(decoder, field);
	end_value(decoder);
}

// Up to the first that does not fit.
static void add_fields(struct decoder *decoder, struct etw_field *fields)
{
	struct etw_json *json = decoder->json;
	for (struct etw_field *field = fields; field; field = field->next) {
		struct cursor start = decoder->rest;
		size_t text_count = json->text.count;
		unsigned number_count = json->number_count;
		add_field(decoder, field);
		if (decoder->rest.failed) {
			decoder->rest = start;
			json->text.count = text_count;
			json->number_count = number_count;
			return;
		}
	}
}

static inline void add_header_number(struct etw_json *json, const char *key, uint64_t number)
{
	etw_json_literal(json, key);
	etw_json_number(json, HOLE_UNSIGNED, number);
	buffer_add_char(&json->text, ',');
}

static void add_activity(struct etw_json *json, const char *key, struct etl_guid activity)
{
	if (!activity.low && !activity.high)
		return;
	etw_json_literal(json, key);
	etw_json_guid(json, activity);
	buffer_add_char(&json->text, ',');
}

static void add_header(struct etw_json *json, const struct etw_schema *schema, const struct etl_record *record)
{
	bool is_unknown = schema->origin == SCHEMA_UNKNOWN;
	if ((record->header == ETL_EVENT || record->header == ETL_MESSAGE) && schema->origin != SCHEMA_IN_EVENT)
		add_header_number(json, "\"etw_id\":", record->id);
	if (record->opcode)
		add_header_number(json, "\"etw_opcode\":", record->opcode);
	if (record->level)
		add_header_number(json, "\"etw_level\":", record->level);
	if (is_unknown && record->header != ETL_MESSAGE)
		add_header_number(json, "\"etw_version\":", record->version);
	if (is_unknown && record->header == ETL_EVENT) {
		add_header_number(json, "\"etw_task\":", record->task);
		etw_json_literal(json, "\"etw_keywords\":");
		etw_json_hex(json, record->keywords);
		buffer_add_char(&json->text, ',');
	}
}

struct string etw_payload_decode(struct etw_json *json, const struct etw_schema *schema,
                                 const struct etl_record *record, struct etl_guid related)
{
	struct decoder decoder = {json, record->payload,
	                          MOST_TEXT_PER_RECORD + MOST_TEXT_PER_BYTE * record->payload.left,
	                          record->pointer_size};
	etw_json_begin(json);
	add_fields(&decoder, schema->fields);
	add_header(json, schema, record);
	add_activity(json, "\"etw_activity\":", record->activity);
	add_activity(json, "\"etw_related_activity\":", related);
	if (decoder.rest.left) {
		etw_json_literal(json, "\"etw_payload\":");
		etw_json_bytes(json, decoder.rest);
	}
	return etw_json_finish(json);
}
