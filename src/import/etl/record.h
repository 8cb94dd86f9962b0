// One record of an .etl file, whichever of ETW's headers it has, and the readers for what Windows puts in payloads.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

// As it lies in a file: ETL_GUID(0xb3e675d7, 0x2554, 0x4f18, 0x830b, 0x2762732560de).
struct etl_guid {
	uint64_t low, high;
};
#define ETL_GUID(a, b, c, d, e) \
	{ \
		(a) | (uint64_t)(b) << 32 | (uint64_t)(c) << 48, __builtin_bswap64((uint64_t)(d) << 48 | (e)) \
	}
#define ETL_GUID_TEXT_SIZE sizeof("b3e675d7-2554-4f18-830b-2762732560de")

enum etl_header {
	ETL_KERNEL,  // system, compact and perfinfo headers: known by group and opcode
	ETL_CLASSIC, // classic and instance headers: by class GUID and opcode
	ETL_EVENT,   // manifest and TraceLogging events: by provider GUID and id
	ETL_MESSAGE, // WPP: by GUID and id
};

// What a header lacks is 0, or -1 for the pid and tid. The cursors are valid until the next record is read.
struct etl_record {
	int64_t time_ns; // from the start of the recording; may be negative
	int64_t ticks;   // the same as the file has it
	const struct etl_file *file;
	struct cursor payload;
	struct cursor extended; // for etl_next_item
	struct etl_guid guid, activity;
	uint64_t keywords;
	int32_t pid, tid;
	uint16_t cpu, id, task, version, flags, property;
	uint8_t header; // enum etl_header
	uint8_t pointer_size, group, opcode, level, channel;
};

enum {
	ETL_FLAG_EXTENDED = 1,
	ETL_FLAG_STRING_ONLY = 4,
};

// Reads the record at the start of a buffer's `rest`, but for its time_ns, file and cpu, and steps over it. One that
// has no time keeps the ticks that `record` had. False at the end of the records; `rest` has then failed if it was
// damaged.
bool etl_record_read(struct cursor *rest, struct etl_record *record);

enum etl_item_type {
	ETL_ITEM_RELATED_ACTIVITY = 1,
	ETL_ITEM_STACK_32 = 5,
	ETL_ITEM_STACK_64 = 6,
	ETL_ITEM_SCHEMA = 11,
	ETL_ITEM_TRAITS = 12,
};

struct etl_item {
	uint16_t type;
	struct cursor data;
};

// Steps through a copy of a record's `extended`.
bool etl_next_item(struct cursor *items, struct etl_item *item_out);

static inline uint64_t etl_pointer(struct cursor *cursor, const struct etl_record *record)
{
	return record->pointer_size == 8 ? cursor_u64(cursor) : cursor_u32(cursor);
}

static inline struct etl_guid etl_guid_read(struct cursor *cursor)
{
	struct etl_guid guid;
	cursor_read(cursor, &guid, sizeof(guid));
	return guid;
}

static inline bool etl_guid_equals(struct etl_guid a, struct etl_guid b)
{
	return a.low == b.low && a.high == b.high;
}

// In lower case, with dashes and no braces.
void etl_guid_format(struct etl_guid guid, char text[ETL_GUID_TEXT_SIZE]);

// Appends UTF-16 as UTF-8, up to a zero or the cursor's end, and steps past that. A lone surrogate becomes U+FFFD.
void etl_add_wide(struct buffer *out, struct cursor *cursor);
