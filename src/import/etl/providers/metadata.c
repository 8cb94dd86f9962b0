// The schemas that Windows adds when it merges a trace: its own TRACE_EVENT_INFO and EVENT_MAP_INFO, as they lie in
// memory, with offsets for pointers.
#include "import/etl/providers/catalog.h"

enum {
	SOURCE_CLASSIC = 1,
	PROPERTIES_OFFSET = 112,
	PROPERTY_IS_STRUCT = 0x1,
	PROPERTY_LENGTH_IS_FIELD = 0x2,
	PROPERTY_COUNT_IS_FIELD = 0x4,
	PROPERTY_COUNT_IS_FIXED = 0x20,
	PROPERTY_IS_CUSTOM = 0x80,
	MAP_OF_BITS = 0x2 | 0x10,
	MAP_OF_PATTERNS = 0x4,
	FIRST_CLASSIC_TYPE = 300,
};

struct event_info {
	struct etl_guid provider, class;
	uint16_t id;
	uint8_t version, channel, level, opcode;
	uint16_t task;
	uint64_t keywords;
	uint32_t source;
	uint32_t provider_name, level_name, channel_name, keyword_names, task_name, opcode_name, unused[6];
	uint32_t property_count, top_count, flags;
};
_Static_assert(sizeof(struct event_info) == PROPERTIES_OFFSET, "as Windows has it");

struct property {
	uint32_t flags, name;
	uint16_t in, out; // for a struct, its first member and how many it has
	uint32_t map_name;
	uint16_t count, length;
	uint32_t tags;
};

struct reader {
	struct etw_catalog *catalog;
	struct cursor bytes;
	uint32_t owner;
	VEC(struct etw_field *) fields; // by property, once read
	struct buffer text;
};

static void reader_cleanup(struct reader *reader)
{
	vec_free(&reader->fields);
	buffer_cleanup(&reader->text);
}

// Valid until the next call. Names are often messages, which end in white space.
static const char *text_at(struct reader *reader, uint32_t offset)
{
	struct cursor rest = cursor_at(reader->bytes.at, reader->bytes.left, offset ? offset : UINT64_MAX);
	struct buffer *text = &reader->text;
	text->count = 0;
	rest.left = MIN(rest.left, 2 * ETW_LONGEST_NAME);
	etl_add_wide(text, &rest);
	while (text->count && (uint8_t)text->items[text->count - 1] <= ' ')
		text->count--;
	return buffer_text(text);
}

static void set_types(struct etw_field *field, const struct property *property)
{
	static const struct {
		enum in_type in;
		enum out_type out;
	} classic_types[] = {
	        {IN_COUNTED_WIDE_STRING},
	        {IN_COUNTED_STRING},
	        {IN_UNKNOWN},
	        {IN_UNKNOWN},
	        {IN_WIDE_STRING},
	        {IN_STRING},
	        {IN_U16, OUT_TEXT},
	        {IN_U8, OUT_TEXT},
	        {IN_SIZE},
	        {IN_UNKNOWN},
	        {IN_USER_SID},
	};
	static const enum out_type out_types[] = {
	        [1] = OUT_TEXT,
	        [13] = OUT_BOOLEAN,
	        [16] = OUT_HEX,
	        [17] = OUT_HEX,
	        [18] = OUT_HEX,
	        [19] = OUT_HEX,
	        [22] = OUT_PORT,
	        [23] = OUT_IPV4,
	        [24] = OUT_IPV6,
	        [25] = OUT_SOCKET_ADDRESS,
	        [31] = OUT_HEX /* NTSTATUS */,
	        [32] = OUT_HEX /* HRESULT */,
	        [37] = OUT_HEX /* code */,
	};
	size_t classic = (size_t)property->in - FIRST_CLASSIC_TYPE;
	field->in = property->in <= IN_COUNTED_BINARY && property->in != IN_STRUCT ? property->in
	            : classic < COUNT_OF(classic_types)                            ? classic_types[classic].in
	                                                                           : IN_UNKNOWN;
	field->out = property->out < COUNT_OF(out_types) ? out_types[property->out] : OUT_PLAIN;
	if (!field->out && classic < COUNT_OF(classic_types))
		field->out = classic_types[classic].out;
}

static struct amount amount_of(struct reader *reader, struct etw_field *field, uint16_t value, bool is_field,
                               bool is_fixed)
{
	if (!is_field)
		return (struct amount){is_fixed ? AMOUNT_FIXED : AMOUNT_NONE, value};
	if (value < reader->fields.count && reader->fields.items[value])
		return (struct amount){AMOUNT_FIELD, .field = reader->fields.items[value]};
	field->in = IN_UNKNOWN;
	return (struct amount){0};
}

// A property that is met twice ends the list, so structs cannot multiply.
static struct etw_field *read_properties(struct reader *reader, size_t first, size_t count, unsigned depth)
{
	struct etw_fields list = {0};
	for (size_t i = first; i < first + count; i++) {
		struct property property = {0};
		bool is_valid = i < reader->fields.count && !reader->fields.items[i] && depth <= ETW_MOST_DEPTH;
		if (is_valid)
			memcpy(&property, reader->bytes.at + PROPERTIES_OFFSET + i * sizeof(property),
			       sizeof(property));
		struct etw_field *field = etw_field_add(&reader->catalog->store, &list, text_at(reader, property.name));
		if (!is_valid) {
			field->in = IN_UNKNOWN;
			break;
		}
		reader->fields.items[i] = field;
		if (property.flags & PROPERTY_IS_STRUCT) {
			field->in = IN_STRUCT;
			field->members = read_properties(reader, property.in, property.out, depth + 1);
		} else {
			set_types(field, &property);
			if (property.map_name && !(property.flags & PROPERTY_IS_CUSTOM))
				field->map = etw_catalog_map(reader->catalog, reader->owner,
				                             text_at(reader, property.map_name));
		}
		field->length = amount_of(reader, field, property.length, property.flags & PROPERTY_LENGTH_IS_FIELD,
		                          property.length);
		field->count = amount_of(reader, field, property.count, property.flags & PROPERTY_COUNT_IS_FIELD,
		                         property.count > 1 || property.flags & PROPERTY_COUNT_IS_FIXED);
	}
	return list.first;
}

static struct etw_schema *name_event(struct reader *reader, const struct event_info *info)
{
	struct etw_store *store = &reader->catalog->store;
	const char *task = etw_name(store, text_at(reader, info->task_name));
	const char *opcode = etw_opcode_name(info->opcode);
	if (!opcode && info->opcode)
		opcode = text_at(reader, info->opcode_name);
	return etw_schema_new(store, SCHEMA_IN_TRACE, task, opcode, info->id);
}

bool etw_read_event_metadata(struct etw_catalog *catalog, struct cursor payload)
{
	SCOPED(reader) struct reader reader = {catalog, payload};
	struct event_info info;
	cursor_read(&payload, &info, sizeof(info));
	if (payload.failed || info.property_count > payload.left / sizeof(struct property))
		return false;
	bool is_classic = info.source == SOURCE_CLASSIC;
	struct etw_provider *provider = etw_catalog_provider(catalog, is_classic ? info.class : info.provider);
	if (!provider->name)
		provider->name = etw_name(&catalog->store, text_at(&reader, info.provider_name));
	reader.owner = etw_catalog_provider(catalog, info.provider)->number;
	vec_extend_to(&reader.fields, info.property_count);
	struct etw_schema *schema = name_event(&reader, &info);
	schema->fields = read_properties(&reader, 0, info.top_count, 0);
	etw_catalog_describe(catalog, provider->number, is_classic ? ETL_CLASSIC : ETL_EVENT,
	                     is_classic ? info.opcode : info.id, info.version, schema);
	return true;
}

bool etw_read_map_metadata(struct etw_catalog *catalog, struct cursor payload)
{
	struct etl_guid provider = etl_guid_read(&payload);
	SCOPED(reader) struct reader reader = {catalog, payload};
	uint32_t name = cursor_u32(&payload), flags = cursor_u32(&payload), count = cursor_u32(&payload);
	bool has_text_values = cursor_u32(&payload);
	if (payload.failed || count > payload.left / (2 * sizeof(uint32_t)))
		return false;
	if (has_text_values || flags & MAP_OF_PATTERNS)
		return true;
	struct etw_map *map =
	        etw_catalog_map(catalog, etw_catalog_provider(catalog, provider)->number, text_at(&reader, name));
	map->is_of_bits = flags & MAP_OF_BITS;
	etw_map_reserve(&catalog->store, map, count);
	while (count--) {
		const char *label = text_at(&reader, cursor_u32(&payload));
		etw_map_add(&catalog->store, map, cursor_u32(&payload), label);
	}
	etw_map_sort(map);
	return true;
}
