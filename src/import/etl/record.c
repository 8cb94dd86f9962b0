#include "import/etl/record.h"

// The third byte of a header. Each has one value for a 32-bit writer and one for a 64-bit writer.
enum {
	SYSTEM_32 = 1,
	SYSTEM_64 = 2,
	COMPACT_32 = 3,
	COMPACT_64 = 4,
	CLASSIC_32 = 10,
	INSTANCE_32 = 11,
	PERFINFO_32 = 16,
	PERFINFO_64 = 17,
	EVENT_32 = 18,
	EVENT_64 = 19,
	CLASSIC_64 = 20,
	INSTANCE_64 = 21,
};

enum {
	MARKER_HEADER = 0xc0,
	MARKER_MESSAGE = 0x90,
	MESSAGE_SEQUENCE = 0x01,
	MESSAGE_GUID = 0x02,
	MESSAGE_COMPONENT = 0x04,
	MESSAGE_TIME = 0x18,
	MESSAGE_THREAD = 0x20,
	MESSAGE_64_BIT = 0x80,
	ITEM_HEADER_SIZE = 8,
	SMALLEST_RECORD = 8,
};

static void read_writer_and_time(struct cursor *body, struct etl_record *record)
{
	record->tid = (int32_t)cursor_u32(body);
	record->pid = (int32_t)cursor_u32(body);
	record->ticks = (int64_t)cursor_u64(body);
}

static void read_kernel(struct cursor *body, uint8_t kind, struct etl_record *record)
{
	uint64_t start = cursor_u64(body);
	record->header = ETL_KERNEL;
	record->version = (uint8_t)start;
	record->opcode = (uint8_t)(start >> 48);
	record->group = (uint8_t)(start >> 56);
	if (kind >= PERFINFO_32)
		record->ticks = (int64_t)cursor_u64(body);
	else
		read_writer_and_time(body, record);
	unsigned has_cpu_times = kind <= SYSTEM_64, counters = start >> 8 & 7, has_pebs_index = start >> 15 & 1;
	cursor_take(body, sizeof(uint64_t) * (has_cpu_times + counters + has_pebs_index));
}

static void read_classic(struct cursor *body, bool has_instance, struct etl_record *record)
{
	record->header = ETL_CLASSIC;
	cursor_u32(body);
	record->opcode = cursor_u8(body);
	record->level = cursor_u8(body);
	record->version = cursor_u16(body);
	read_writer_and_time(body, record);
	record->guid = etl_guid_read(body);
	cursor_take(body, has_instance ? 32 : 8);
}

static void split_off_items(struct cursor *body, struct etl_record *record)
{
	struct cursor start = *body;
	for (bool has_more = true; has_more && !body->failed;) {
		cursor_u32(body);
		has_more = cursor_u16(body) & 1;
		cursor_take(body, (cursor_u16(body) + 7u) & ~7u);
	}
	record->extended = cursor_split(&start, start.left - body->left);
}

static void read_event(struct cursor *body, struct etl_record *record)
{
	record->header = ETL_EVENT;
	cursor_u32(body);
	record->flags = cursor_u16(body);
	record->property = cursor_u16(body);
	read_writer_and_time(body, record);
	record->guid = etl_guid_read(body);
	record->id = cursor_u16(body);
	record->version = cursor_u8(body);
	record->channel = cursor_u8(body);
	record->level = cursor_u8(body);
	record->opcode = cursor_u8(body);
	record->task = cursor_u16(body);
	record->keywords = cursor_u64(body);
	cursor_u64(body);
	record->activity = etl_guid_read(body);
	if (record->flags & ETL_FLAG_EXTENDED)
		split_off_items(body, record);
}

static void read_message(struct cursor *body, struct etl_record *record)
{
	record->header = ETL_MESSAGE;
	cursor_u32(body);
	record->id = cursor_u16(body);
	uint16_t parts = cursor_u16(body);
	record->pointer_size = parts & MESSAGE_64_BIT ? 8 : 4;
	if (parts & MESSAGE_SEQUENCE)
		cursor_u32(body);
	if (parts & MESSAGE_COMPONENT)
		record->guid.low = cursor_u32(body);
	else if (parts & MESSAGE_GUID)
		record->guid = etl_guid_read(body);
	if (parts & MESSAGE_TIME)
		record->ticks = (int64_t)cursor_u64(body);
	if (parts & MESSAGE_THREAD) {
		record->tid = (int32_t)cursor_u32(body);
		record->pid = (int32_t)cursor_u32(body);
	}
}

bool etl_record_read(struct cursor *rest, struct etl_record *record)
{
	const uint8_t *at = rest->at;
	if (rest->left < SMALLEST_RECORD || !memcmp(at, "\xff\xff\xff\xff", 4))
		return false;
	uint8_t kind = at[2], marker = at[3];
	bool has_header = (marker & MARKER_HEADER) == MARKER_HEADER;
	bool is_kernel = has_header && ((kind >= SYSTEM_32 && kind <= COMPACT_64) || (kind | 1) == PERFINFO_64);
	uint16_t size;
	memcpy(&size, at + (is_kernel ? 4 : 0), sizeof(size));

	// In parts: gcc would clear a whole record with a string instruction, which is slow to start.
	record->extended = (struct cursor){0};
	memset(&record->guid, 0, sizeof(*record) - offsetof(struct etl_record, guid));
	record->pid = record->tid = -1;
	struct cursor *body = &record->payload;
	*body = cursor_split(rest, size);
	cursor_take(rest, MIN(-size & 7u, rest->left));
	const uint32_t wide_kinds = 1 << SYSTEM_64 | 1 << COMPACT_64 | 1 << PERFINFO_64 | 1 << EVENT_64 |
	                            1 << CLASSIC_64 | 1 << INSTANCE_64;
	record->pointer_size = wide_kinds >> (kind & 31) & 1 ? 8 : 4;
	if (is_kernel)
		read_kernel(body, kind, record);
	else if (has_header && (kind == EVENT_32 || kind == EVENT_64))
		read_event(body, record);
	else if (has_header && (kind == CLASSIC_32 || kind == CLASSIC_64 || kind == INSTANCE_32 || kind == INSTANCE_64))
		read_classic(body, kind == INSTANCE_32 || kind == INSTANCE_64, record);
	else if (!has_header && (marker & MARKER_MESSAGE) == MARKER_MESSAGE)
		read_message(body, record);
	else
		cursor_fail(body);
	if (body->failed)
		cursor_fail(rest);
	return !body->failed;
}

bool etl_next_item(struct cursor *items, struct etl_item *item_out)
{
	if (items->left < ITEM_HEADER_SIZE)
		return false;
	cursor_u16(items);
	item_out->type = cursor_u16(items);
	cursor_u16(items);
	uint16_t size = cursor_u16(items);
	item_out->data = cursor_split(items, size);
	cursor_take(items, MIN(-size & 7u, items->left));
	return !items->failed;
}

void etl_guid_format(struct etl_guid guid, char text[ETL_GUID_TEXT_SIZE])
{
	static const uint8_t places[] = {6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34};
	const uint8_t *bytes = (const uint8_t *)&guid;
	memset(text, '-', ETL_GUID_TEXT_SIZE - 1);
	text[ETL_GUID_TEXT_SIZE - 1] = 0;
	for (size_t i = 0; i < sizeof(guid); i++) {
		text[places[i]] = "0123456789abcdef"[bytes[i] >> 4];
		text[places[i] + 1] = "0123456789abcdef"[bytes[i] & 15];
	}
}

// Most records hold names, and iconv takes longer to start than this takes to finish.
void etl_add_wide(struct buffer *out, struct cursor *cursor)
{
	vec_reserve(out, cursor->left / 2 * 3 + 1);
	char *to = out->items + out->count;
	for (uint32_t code; cursor->left >= 2 && (code = cursor_u16(cursor));) {
		if (code < 0x80) {
			*to++ = (char)code;
			continue;
		}
		if (code >> 10 == 0xd800 >> 10 && cursor->left >= 2 && cursor->at[1] >> 2 == 0xdc >> 2)
			code = 0x10000 + ((code & 0x3ff) << 10 | (cursor_u16(cursor) & 0x3ff));
		else if (code >> 11 == 0xd800 >> 11)
			code = 0xfffd;
		int trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
		*to++ = (char)(0xff80 >> trailing | code >> 6 * trailing);
		while (trailing--)
			*to++ = (char)(0x80 | (code >> 6 * trailing & 0x3f));
	}
	out->count = (size_t)(to - out->items);
}
