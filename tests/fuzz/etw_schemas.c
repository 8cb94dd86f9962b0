// The readers of ETW's schemas, and the decoder: any schema and any payload give valid JSON of a bounded size.
#include "support/unit.h"

#include <yajl/yajl_parse.h>

#include "import/etl/providers/catalog.h"
#include "import/etl/providers/layouts.h"
#include "import/etl/providers/payload.h"

static void learn(struct etw_catalog *catalog, struct etl_record record, struct buffer *payload)
{
	record.payload = cursor_over(payload->items, payload->count);
	etw_catalog_learn(catalog, etw_catalog_provider(catalog, record.guid), &record, &(struct error){0});
	payload->count = 0;
}

static void add_numbers(struct buffer *out, const uint32_t *numbers, size_t count)
{
	buffer_add(out, numbers, count * sizeof(*numbers));
}

// Small numbers make good offsets, types and counts.
static void learn_metadata(struct etw_catalog *catalog, struct etl_guid guid, struct cursor bytes)
{
	struct etl_record record = {.header = ETL_CLASSIC, .guid = ETW_METADATA_GUID, .opcode = ETW_METADATA_MAP};
	SCOPED(buffer) struct buffer info = {0};
	buffer_add(&info, &guid, sizeof(guid));
	add_numbers(&info, (uint32_t[]){0, cursor_u8(&bytes), bytes.left / 16, 0}, 4);
	buffer_add(&info, bytes.at, bytes.left);
	learn(catalog, record, &info);

	uint32_t head[24] = {[21] = bytes.left / 6, [22] = cursor_u8(&bytes) % 8};
	buffer_add(&info, &guid, sizeof(guid));
	add_numbers(&info, head, COUNT_OF(head));
	while (bytes.left) {
		uint8_t at[6];
		cursor_read(&bytes, at, sizeof(at));
		uint32_t in = at[1] < 200 ? at[1] % 32 : at[1] + 100;
		add_numbers(&info, (uint32_t[]){at[0], at[1], in | at[2] << 16, at[3], at[4] | at[5] << 16, 0}, 6);
	}
	record.opcode = ETW_METADATA_EVENT;
	learn(catalog, record, &info);
}

static void learn_manifest(struct etw_catalog *catalog, struct etl_guid guid, struct cursor bytes)
{
	static const char *const types[] = {"UInt8", "Int16",         "UInt32",     "Binary", "Pointer",
	                                    "SID",   "UnicodeString", "AnsiString", "Float",  "Other"};
	static const char *const extras[] = {"",           "count='2'",  "count='f0'",         "length='f1'",
	                                     "length='4'", "map='bits'", "outType='win:IPv6'", "outType='xs:string'"};
	SCOPED(buffer) struct buffer xml = {0};
	add_numbers(&xml, (uint32_t[]){0x5b000101, 1}, 2);
	buffer_add_text(&xml, "<m><instrumentation><events><provider><maps><bitMap name='bits'>"
	                      "<map value='0x3' message='\"'/></bitMap></maps><events><event value='0' template='t'/>"
	                      "</events><templates><template tid='t'>");
	unsigned depth = 0;
	for (uint8_t choice; (choice = cursor_u8(&bytes));) {
		uint8_t more = cursor_u8(&bytes);
		const char *extra = extras[more % COUNT_OF(extras)];
		if (choice > 200 && ++depth)
			buffer_printf(&xml, "<struct name='s' %s>", extra);
		else if (choice > 150 && depth && depth--)
			buffer_add_text(&xml, "</struct>");
		else
			buffer_printf(&xml, "<data name='f%u' inType='win:%s' %s/>", more / 64,
			              types[choice % COUNT_OF(types)], extra);
	}
	while (depth--)
		buffer_add_text(&xml, "</struct>");
	buffer_add(&xml, bytes.at, bytes.left);
	buffer_add_text(&xml, "</template></templates></provider></events></instrumentation></m>");
	learn(catalog, (struct etl_record){.header = ETL_EVENT, .guid = guid, .id = ETW_MANIFEST_ID}, &xml);
}

static void check_json(struct string text, size_t payload_size)
{
	SCOPED(buffer) struct buffer filled = {0};
	uint64_t numbers[STENCIL_MOST_NUMBERS];
	unsigned count = stencil_number_count(text.text, text.length);
	size_t head = count ? STENCIL_HEAD_BYTES : 0, end = text.length - count * sizeof(*numbers);
	memcpy(numbers, text.text + end, text.length - end);
	stencil_fill((struct string){text.text + head, end - head}, numbers, count, &filled);
	yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
	if (yajl_parse(parser, (uint8_t *)filled.items, filled.count) || yajl_complete_parse(parser) ||
	    filled.count > 8192 + 100 * payload_size)
		abort();
	yajl_free(parser);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct layout_set *sets[] = {&clr_runtime_layouts, &clr_rundown_layouts, &clr_private_layouts};
	struct cursor rest = cursor_over(data, size);
	uint8_t choice = cursor_u8(&rest);
	size_t description_size = cursor_u8(&rest);
	struct cursor description = cursor_split(&rest, MIN(description_size, rest.left));
	struct etl_record record = {
	        .payload = rest, .guid = {1}, .header = ETL_EVENT, .pointer_size = choice & 4 ? 8 : 4};
	SCOPED(etw_catalog) struct etw_catalog catalog = {0};
	const struct etw_schema *schema = NULL;
	if (choice % 4 == 0) {
		schema = etw_read_tracelogging(&catalog.store, description, description, choice / 8);
	} else if (choice % 4 == 1) {
		learn_metadata(&catalog, record.guid, description);
	} else if (choice % 4 == 2) {
		learn_manifest(&catalog, record.guid, description);
	} else {
		const struct layout_set *set = sets[choice / 8 % COUNT_OF(sets)];
		record.guid = set->guid;
		record.id = set->layouts[cursor_u8(&description) % set->count].id;
		record.version = cursor_u8(&description);
	}
	if (!schema)
		schema = etw_catalog_find(&catalog, etw_catalog_provider(&catalog, record.guid), &record, true);
	SCOPED(etw_json) struct etw_json json = {0};
	check_json(etw_payload_decode(&json, schema, &record, record.guid), record.payload.left);
	return 0;
}
