#include "import/etl/providers/layouts.h"

#include <ctype.h>
#include <stdio.h>

#include "import/etl/providers/catalog.h"

static const struct layout metadata_layouts[] = {
        {ETW_METADATA_EVENT, "MetaData/EventInfo", "guid ProviderGuid, guid EventGuid, u16 EventId, rest Size"},
        {ETW_METADATA_MAP, "MetaData/EventMapInfo", "guid ProviderGuid, rest Size"},
};

static const struct layout every_providers[] = {
        {ETW_MANIFEST_ID, "ManifestData",
         "u8 Format, u8 MajorVersion, u8 MinorVersion, u8 Magic, u16 TotalChunks, u16 ChunkNumber, rest Size"},
        {LAYOUT_STRING_ONLY, "String", "wz Text"},
};

static const struct layout_set others[] = {
        {ETW_METADATA_GUID, "KernelTraceControl", metadata_layouts, COUNT_OF(metadata_layouts)},
        {ETL_GUID(0x1c95126e, 0x7eea, 0x49a9, 0xa3fe, 0xa378b03ddb4d), "Microsoft-Windows-DNS-Client"},
        {ETL_GUID(0x802ec45a, 0x1e99, 0x4b83, 0x9920, 0x87c98277ba9d), "Microsoft-Windows-DxgKrnl"},
        {ETL_GUID(0xca11c036, 0x0102, 0x4a2d, 0xa6ad, 0xf03cfed5d3c9), "Microsoft-Windows-DXGI"},
        {ETL_GUID(0xdd5ef90a, 0x6398, 0x47a4, 0xad34, 0x4dcecdef795f), "Microsoft-Windows-HttpService"},
        {ETL_GUID(0xc7bde69a, 0xe1e0, 0x4177, 0xb6ef, 0x283ad1525271), "Microsoft-Windows-Kernel-Disk"},
        {ETL_GUID(0xb675ec37, 0xbdb6, 0x4648, 0xbc92, 0xf3fdc74d3ca2), "Microsoft-Windows-Kernel-EventTracing"},
        {ETL_GUID(0xedd08927, 0x9cc4, 0x4e65, 0xb970, 0xc2560fb5c289), "Microsoft-Windows-Kernel-File"},
        {ETL_GUID(0xd1d93ef7, 0xe1f2, 0x4f45, 0x9943, 0x03d245fe6c00), "Microsoft-Windows-Kernel-Memory"},
        {ETL_GUID(0x7dd42a49, 0x5329, 0x4832, 0x8dfd, 0x43d979153a88), "Microsoft-Windows-Kernel-Network"},
        {ETL_GUID(0x331c3b3a, 0x2005, 0x44c2, 0xac5e, 0x77220c37d6b4), "Microsoft-Windows-Kernel-Power"},
        {ETL_GUID(0x22fb2cd6, 0x0e7b, 0x422b, 0xa0c7, 0x2fad1fd0e716), "Microsoft-Windows-Kernel-Process"},
        {ETL_GUID(0x70eb4f03, 0xc1de, 0x4f73, 0xa051, 0x33d13d5413bd), "Microsoft-Windows-Kernel-Registry"},
        {ETL_GUID(0xa0c1853b, 0x5c40, 0x4b15, 0x8766, 0x3cf1c58f985a), "Microsoft-Windows-PowerShell"},
        {ETL_GUID(0x6ad52b32, 0xd609, 0x4be9, 0xae07, 0xce8dae937e39), "Microsoft-Windows-RPC"},
        {ETL_GUID(0x2f07e2ee, 0x15db, 0x40f1, 0x90ef, 0x9d7ba282188a), "Microsoft-Windows-TCPIP"},
        {ETL_GUID(0x8c416c79, 0xd49b, 0x4f01, 0xa467, 0xe56d3aa8234c), "Microsoft-Windows-Win32k"},
        {ETL_GUID(0x43d1a55c, 0x76d6, 0x4f7e, 0x995c, 0x64c711e5cafe), "Microsoft-Windows-WinINet"},
};

const struct layout_set *layouts_of(struct etl_guid guid)
{
	const struct layout_set *large[] = {&kernel_layouts, &clr_runtime_layouts, &clr_rundown_layouts,
	                                    &clr_private_layouts};
	for (size_t i = 0; i < COUNT_OF(large) + COUNT_OF(others); i++) {
		const struct layout_set *set = i < COUNT_OF(large) ? large[i] : &others[i - COUNT_OF(large)];
		if (etl_guid_equals(set->guid, guid))
			return set;
	}
	return NULL;
}

struct word {
	char text[ETW_LONGEST_NAME];
};

static struct word read_word(const char **at, const char *ends)
{
	struct word word = {0};
	*at += strspn(*at, " ");
	size_t length = strcspn(*at, ends);
	memcpy(word.text, *at, MIN(length, sizeof(word.text) - 1));
	*at += length;
	return word;
}

static enum in_type type_named(const char *name)
{
	static const char *const names[IN_TYPE_COUNT] = {
	        [IN_WIDE_STRING] = "wz", [IN_STRING] = "sz",    [IN_I8] = "i8",     [IN_U8] = "u8",
	        [IN_I16] = "i16",        [IN_U16] = "u16",      [IN_I32] = "i32",   [IN_U32] = "u32",
	        [IN_I64] = "i64",        [IN_U64] = "u64",      [IN_FLOAT] = "f32", [IN_DOUBLE] = "f64",
	        [IN_BOOL32] = "bool",    [IN_BINARY] = "bytes", [IN_GUID] = "guid", [IN_POINTER] = "ptr",
	        [IN_FILETIME] = "time",  [IN_HEX32] = "x32",    [IN_HEX64] = "x64", [IN_STRUCT] = "{",
	        [IN_SIZE] = "size",      [IN_REST] = "rest"};
	enum in_type type = 0;
	while (type < IN_UNKNOWN && (!names[type] || strcmp(names[type], name) != 0))
		type++;
	return type;
}

static struct amount read_amount(struct etw_store *store, const struct etw_fields *list, const char **at, char bracket)
{
	if (**at != bracket)
		return (struct amount){0};
	++*at;
	struct word word = read_word(at, "])");
	++*at;
	const struct etw_field *field = etw_field_find(store, list, word.text);
	return (struct amount){field ? AMOUNT_FIELD : AMOUNT_FIXED, (uint16_t)strtoul(word.text, NULL, 10), field};
}

static struct etw_map *read_map(struct etw_store *store, const char **at)
{
	struct etw_map *map = arena_alloc(&store->arena, sizeof(*map));
	map->is_of_bits = **at == '&';
	etw_map_reserve(store, map, strcspn(*at, ",") / 2);
	for (uint64_t number = 0; **at && **at != ','; number++) {
		++*at;
		struct word word = read_word(at, "|,");
		char *label = word.text;
		if (isdigit((unsigned char)*label))
			number = strtoul(label, &label, 10);
		etw_map_add(store, map, map->is_of_bits ? 1ULL << number : number, label + (*label == ':'));
	}
	return map;
}

static struct etw_field *read_fields(struct etw_store *store, const char **at)
{
	struct etw_fields list = {0};
	for (struct word type; *(type = read_word(at, " ,")).text && *type.text != '}';) {
		struct etw_field *field = etw_field_add(store, &list, read_word(at, ",=&[(").text);
		field->in = type_named(type.text);
		field->count = read_amount(store, &list, at, '[');
		field->length = read_amount(store, &list, at, '(');
		if (**at == '=' || **at == '&')
			field->map = read_map(store, at);
		*at += **at == ',';
		if (field->in == IN_STRUCT) {
			field->members = read_fields(store, at);
			*at += **at == ',';
		}
	}
	return list.first;
}

static const struct layout *find_layout(const struct layout *layouts, size_t count, uint16_t id, uint16_t version)
{
	for (size_t i = 0; i < count; i++)
		if (layouts[i].id == id && version >= layouts[i].from_version &&
		    (!layouts[i].before_version || version < layouts[i].before_version))
			return &layouts[i];
	return NULL;
}

static struct etw_schema *unknown_schema(struct etw_store *store, const struct etl_record *record)
{
	char task[40] = "", opcode[40] = "";
	if (record->header == ETL_KERNEL && kernel_group_name(record->group))
		snprintf(task, sizeof(task), "%s", kernel_group_name(record->group));
	else if (record->header == ETL_KERNEL)
		snprintf(task, sizeof(task), "Group(%u)", record->group);
	else if (record->header == ETL_MESSAGE)
		snprintf(task, sizeof(task), "WPP(%u)", record->id);
	if (record->header == ETL_KERNEL || record->header == ETL_CLASSIC)
		snprintf(*task ? opcode : task, sizeof(opcode), "Opcode(%u)", record->opcode);
	struct etw_schema *schema = etw_schema_new(store, SCHEMA_UNKNOWN, task, opcode, record->id);
	snprintf(task, sizeof(task), "Task(%u)", record->task);
	schema->stem = etw_name(store, task);
	return schema;
}

// The kernel's are not for records without a GUID, and those of .NET not for the classic records of its version 2.
static bool fits_header(const struct layout_set *set, enum etl_header header)
{
	return header == (set == &kernel_layouts             ? ETL_KERNEL
	                  : set->layouts == metadata_layouts ? ETL_CLASSIC
	                                                     : ETL_EVENT);
}

struct etw_schema *layouts_schema(struct etw_store *store, const struct layout_set *set,
                                  const struct etl_record *record, uint16_t id)
{
	const struct layout *layout = NULL;
	if (set && fits_header(set, record->header))
		layout = find_layout(set->layouts, set->count, id, record->version);
	if (!layout && record->header == ETL_EVENT)
		layout = find_layout(every_providers, COUNT_OF(every_providers), id, record->version);
	if (!layout)
		return unknown_schema(store, record);
	struct etw_schema *schema = etw_schema_new(store, SCHEMA_BUILT_IN, layout->name, NULL, id);
	schema->fields = read_fields(store, &(const char *){layout->fields ? layout->fields : ""});
	schema->stem = layout->starts ? layout->starts : layout->stops;
	schema->edge = layout->starts ? OPCODE_START : layout->stops ? OPCODE_STOP : 0;
	schema->key_size = layout->key_size;
	return schema;
}
