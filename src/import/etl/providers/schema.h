// What an ETW event is called and how its payload is laid out. TraceLogging, manifests, merged metadata and our own
// tables all say this in their own ways, and are each read into these structs, so that one decoder serves them all.
#pragma once

#include "base/strings.h"
#include "import/etl/record.h"

// How a value is stored. Windows numbers those up to IN_COUNTED_BINARY so in all its formats.
enum in_type {
	IN_NOTHING,
	IN_WIDE_STRING,
	IN_STRING,
	IN_I8,
	IN_U8,
	IN_I16,
	IN_U16,
	IN_I32,
	IN_U32,
	IN_I64,
	IN_U64,
	IN_FLOAT,
	IN_DOUBLE,
	IN_BOOL32,
	IN_BINARY,
	IN_GUID,
	IN_POINTER,
	IN_FILETIME,
	IN_SYSTEMTIME,
	IN_SID,
	IN_HEX32,
	IN_HEX64,
	IN_COUNTED_WIDE_STRING,
	IN_COUNTED_STRING,
	IN_STRUCT,
	IN_COUNTED_BINARY,
	IN_SIZE,     // a number as wide as a pointer
	IN_USER_SID, // after two pointers
	IN_REST,     // all that is left, which is not shown
	IN_UNKNOWN,  // decoding ends here
	IN_TYPE_COUNT
};

// How it is shown.
enum out_type {
	OUT_PLAIN,
	OUT_TEXT, // characters, which are stored as numbers or bytes
	OUT_BOOLEAN,
	OUT_HEX,
	OUT_SIGNED,
	OUT_UNSIGNED,
	OUT_PORT,
	OUT_IPV4,
	OUT_IPV6,
	OUT_SOCKET_ADDRESS,
	OUT_FILETIME
};

struct amount {
	enum {
		AMOUNT_NONE,
		AMOUNT_FIXED,
		AMOUNT_PREFIXED, // 16 bits before the values
		AMOUNT_FIELD
	} source;
	uint16_t fixed;
	const struct etw_field *field;
};

// Names for a field's values, or for its bits.
struct etw_map {
	struct etw_label {
		uint64_t value;
		struct string text; // escaped for JSON
	} * labels;
	size_t count;
	bool is_of_bits;
};

struct etw_field {
	struct string key; // `"name":`, and then ETW_KEY_STEP spare bytes
	enum in_type in;
	enum out_type out;
	struct amount count, length; // of an array's items; of a string's characters or a binary's bytes
	const struct etw_map *map;
	struct etw_field *members, *next;
	uint64_t latest; // the number that was last read from it
};

// The fields of an event or struct, while they are being added. It starts zeroed.
struct etw_fields {
	struct etw_field *first, *last;
	uint32_t serial, count;
};

enum etw_opcode {
	OPCODE_START = 1,
	OPCODE_STOP = 2
};

struct etw_schema {
	const char *provider; // NULL if it does not say
	const char *name;
	const char *stem; // names the span that it starts or stops
	struct etw_field *fields;
	enum schema_origin {
		SCHEMA_UNKNOWN, // only made up a name
		SCHEMA_BUILT_IN,
		SCHEMA_IN_TRACE,
		SCHEMA_IN_EVENT,
	} origin;
	// If built in: the opcode that it acts as, and how many of the payload's first bytes tell the spans of a
	// process apart. With none, threads do.
	uint8_t edge, key_size;
	uint32_t provider_id, name_id, stem_id; // in our trace, once it is used
};

enum {
	ETW_KEY_STEP = 32,
	ETW_MOST_DEPTH = 16,      // of structs
	ETW_LONGEST_NAME = 200,   // of anything; the rest is cut off
	ETW_MOST_BIT_LABELS = 256 // in a map
};

// Owns schemas. It starts zeroed.
struct etw_store {
	struct arena arena;
	struct strings field_names; // each after the serial of its list
	VEC(struct etw_field *) fields;
	uint32_t list_count;
	struct buffer text;
};

void etw_store_cleanup(struct etw_store *store);

// A copy that lives as long as the store; NULL for NULL or empty text.
const char *etw_name(struct etw_store *store, const char *name);

// Named TASK/OPCODE. `opcode` may be NULL, and so may `task`, for which `id` then stands.
struct etw_schema *etw_schema_new(struct etw_store *store, enum schema_origin origin, const char *task,
                                  const char *opcode, unsigned id);

// The name of an opcode that means the same for all providers, or NULL.
const char *etw_opcode_name(unsigned opcode);

// A name that the list has already gets a number after it.
struct etw_field *etw_field_add(struct etw_store *store, struct etw_fields *list, const char *name);
struct etw_field *etw_field_find(struct etw_store *store, const struct etw_fields *list, const char *name);

// Gives a map room for so many labels, in place of those that it had. Sort it once they are added.
void etw_map_reserve(struct etw_store *store, struct etw_map *map, size_t count);
void etw_map_add(struct etw_store *store, struct etw_map *map, uint64_t value, const char *text);
void etw_map_sort(struct etw_map *map);
