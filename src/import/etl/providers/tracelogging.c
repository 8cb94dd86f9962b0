// The schema that each TraceLogging event carries: its name, and then its fields with each struct before its members.
#include "import/etl/providers/catalog.h"

enum {
	MORE_FOLLOWS = 0x80,
	TYPE_BITS = 0x1f,
	SHAPE_BITS = 0x60,
	SHAPE_FIXED_ARRAY = 0x20,
	SHAPE_ARRAY = 0x40,
	SHAPE_CUSTOM = 0x60, // bytes for another serialiser, such as Bond
};

static const enum out_type out_types[MORE_FOLLOWS] = {
        [2] = OUT_TEXT,
        [3] = OUT_BOOLEAN,
        [4] = OUT_HEX,
        [7] = OUT_PORT,
        [8] = OUT_IPV4,
        [9] = OUT_IPV6,
        [10] = OUT_SOCKET_ADDRESS,
        [11] = OUT_TEXT /* XML */,
        [12] = OUT_TEXT /* JSON */,
        [14] = OUT_HEX /* NTSTATUS */,
        [15] = OUT_HEX /* HRESULT */,
        [16] = OUT_FILETIME,
        [17] = OUT_SIGNED,
        [18] = OUT_UNSIGNED,
        [35] = OUT_TEXT /* UTF-8 */,
        [37] = OUT_HEX /* code */,
        [38] = OUT_FILETIME /* UTC */,
};

static void skip_tags(struct cursor *rest)
{
	while (cursor_u8(rest) & MORE_FOLLOWS)
		continue;
}

static void read_shape(struct cursor *rest, unsigned shape, struct etw_field *field)
{
	if (shape == SHAPE_FIXED_ARRAY) {
		field->count = (struct amount){AMOUNT_FIXED, cursor_u16(rest)};
	} else if (shape == SHAPE_ARRAY) {
		field->count.source = AMOUNT_PREFIXED;
	} else if (shape == SHAPE_CUSTOM) {
		cursor_take(rest, cursor_u16(rest));
		field->in = IN_COUNTED_BINARY;
		field->out = OUT_PLAIN;
	}
}

static struct etw_field *read_fields(struct etw_store *store, struct cursor *rest, size_t count, unsigned depth)
{
	struct etw_fields list = {0};
	if (depth > ETW_MOST_DEPTH)
		cursor_fail(rest);
	for (; count && rest->left; count--) {
		struct etw_field *field = etw_field_add(store, &list, cursor_string(rest));
		uint8_t in = cursor_u8(rest), out = in & MORE_FOLLOWS ? cursor_u8(rest) : 0;
		if (out & MORE_FOLLOWS)
			skip_tags(rest);
		out &= ~MORE_FOLLOWS;
		unsigned type = in & TYPE_BITS;
		field->in = type == IN_BINARY ? IN_COUNTED_BINARY : type <= IN_COUNTED_BINARY ? type : IN_UNKNOWN;
		field->out = out_types[out];
		read_shape(rest, in & SHAPE_BITS, field);
		if (field->in == IN_STRUCT)
			field->members = read_fields(store, rest, out, depth + 1);
		if (rest->failed)
			field->in = IN_UNKNOWN;
	}
	return list.first;
}

// Each item starts with its size, which counts itself.
static struct cursor contents_of(struct cursor item)
{
	size_t size = cursor_u16(&item);
	return cursor_split(&item, MIN(size - sizeof(uint16_t), item.left));
}

const char *etw_name_in_traits(struct etw_store *store, struct cursor traits)
{
	struct cursor rest = contents_of(traits);
	return etw_name(store, cursor_string(&rest));
}

struct etw_schema *etw_read_tracelogging(struct etw_store *store, struct cursor schema, struct cursor traits,
                                         uint8_t opcode)
{
	struct cursor rest = contents_of(schema);
	skip_tags(&rest);
	const char *name = cursor_string(&rest);
	if (rest.failed)
		return NULL;
	struct etw_schema *result = etw_schema_new(store, SCHEMA_IN_EVENT, name, etw_opcode_name(opcode), 0);
	result->provider = etw_name_in_traits(store, traits);
	result->fields = read_fields(store, &rest, SIZE_MAX, 0);
	return result;
}
