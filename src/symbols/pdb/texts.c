// The names that modules refer to by number: of source files, and of inlined functions.
#include "symbols/pdb/lookup.h"

enum {
	TYPES_STREAM = 2,
	IDS_STREAM = 4,
	FILE_NAMES_HEADER_BYTES = 12,
	PATH_MOST_BYTES = 32 << 10
};

enum {
	LF_CLASS = 0x1504,
	LF_STRUCTURE = 0x1505,
	LF_UNION = 0x1506,
	LF_ENUM = 0x1507,
	LF_INTERFACE = 0x1519,
	LF_FUNC_ID = 0x1601,
	LF_MFUNC_ID = 0x1602,
	LF_SUBSTR_LIST = 0x1604,
	LF_STRING_ID = 0x1605,
	LF_CLASS2 = 0x1608,
	LF_STRUCTURE2 = 0x1609,
	LF_UNION2 = 0x160a,
	LF_INTERFACE2 = 0x160b,
	LF_NUMERIC = 0x8000
};

static uint32_t keep(struct pdb_lookup *lookup, const char *text, size_t most_bytes)
{
	vec_push(&lookup->texts, *text ? arena_text(lookup->arena, text, strnlen(text, most_bytes)) : NULL);
	return lookup->texts.count;
}

const char *pdb_file_name(struct pdb_lookup *lookup, uint32_t offset)
{
	uint32_t *known = idmap_slot(&lookup->file_texts, offset);
	if (!*known) {
		uint64_t at = (uint64_t)offset + FILE_NAMES_HEADER_BYTES;
		const char *names = buffer_text(&lookup->file_names);
		// Each is copied, so offsets into the middle of a long one would multiply it.
		bool starts_name = at < lookup->file_names.count && (!offset || !names[at - 1]);
		*known = keep(lookup, starts_name ? names + at : "", PATH_MOST_BYTES);
	}
	return lookup->texts.items[*known - 1];
}

static void read_records(struct msf *msf, uint32_t stream, struct pdb_records *records)
{
	struct cursor header = msf_read(msf, stream, UINT32_MAX, &records->bytes);
	cursor_u32(&header);
	struct cursor list = cursor_at(records->bytes.items, records->bytes.count, cursor_u32(&header));
	records->first_index = cursor_u32(&header);
	for (uint16_t kind; list.left; cursor_record(&list, &kind))
		vec_push(&records->offsets, records->bytes.count - list.left);
}

// The kind is 0 if there is no such record.
static struct cursor find_record(struct pdb_lookup *lookup, uint32_t stream, uint32_t index, uint16_t *kind_out)
{
	struct pdb_records *records = stream == IDS_STREAM ? &lookup->ids : &lookup->types;
	if (!EXCHANGE(records->is_read, true))
		read_records(lookup->msf, stream, records);
	uint32_t position = index - records->first_index;
	struct cursor list = {0};
	if (position < records->offsets.count)
		list = cursor_at(records->bytes.items, records->bytes.count, records->offsets.items[position]);
	return cursor_record(&list, kind_out);
}

static void skip_number(struct cursor *record)
{
	static const uint8_t sizes[] = {1, 2, 2, 4, 4, 4, 8, 10, 16, 8, 8};
	uint16_t kind = cursor_u16(record);
	if (kind >= LF_NUMERIC)
		cursor_take(record, kind < LF_NUMERIC + COUNT_OF(sizes) ? sizes[kind - LF_NUMERIC] : UINT64_MAX);
}

static const char *type_name(struct pdb_lookup *lookup, uint32_t type)
{
	static const struct {
		uint16_t kind, fixed_bytes, numbers;
	} layouts[] = {{LF_CLASS, 16, 1},      {LF_STRUCTURE, 16, 1},  {LF_INTERFACE, 16, 1},
	               {LF_UNION, 8, 1},       {LF_ENUM, 12, 0},       {LF_CLASS2, 16, 2},
	               {LF_STRUCTURE2, 16, 2}, {LF_INTERFACE2, 16, 2}, {LF_UNION2, 8, 2}};
	uint16_t kind;
	struct cursor record = find_record(lookup, TYPES_STREAM, type, &kind);
	for (size_t i = 0; i < COUNT_OF(layouts); i++) {
		if (layouts[i].kind != kind)
			continue;
		cursor_take(&record, layouts[i].fixed_bytes);
		for (unsigned number = 0; number < layouts[i].numbers; number++)
			skip_number(&record);
		return cursor_string(&record);
	}
	return "";
}

static const char *string_part(struct pdb_lookup *lookup, uint32_t id, uint32_t *earlier_out)
{
	uint16_t kind;
	struct cursor record = find_record(lookup, IDS_STREAM, id, &kind);
	*earlier_out = kind == LF_STRING_ID ? cursor_u32(&record) : 0;
	return kind == LF_STRING_ID ? cursor_string(&record) : "";
}

// A long string is a list of earlier parts, and its end.
static void add_string(struct pdb_lookup *lookup, uint32_t id, struct buffer *out)
{
	uint32_t earlier;
	const char *end = string_part(lookup, id, &earlier);
	uint16_t kind;
	struct cursor parts = find_record(lookup, IDS_STREAM, earlier, &kind);
	uint32_t count = kind == LF_SUBSTR_LIST ? cursor_u32(&parts) : 0;
	while (count-- && parts.left && out->count < NAME_MOST_BYTES)
		buffer_add_text(out, string_part(lookup, cursor_u32(&parts), &earlier));
	buffer_add_text(out, end);
}

static void add_id_name(struct pdb_lookup *lookup, uint32_t id, struct buffer *out)
{
	uint16_t kind;
	struct cursor record = find_record(lookup, IDS_STREAM, id, &kind);
	uint32_t scope = cursor_u32(&record);
	cursor_u32(&record);
	const char *name = cursor_string(&record);
	if ((kind != LF_FUNC_ID && kind != LF_MFUNC_ID) || !*name) {
		buffer_add_text(out, "[inlined]");
		return;
	}
	if (kind == LF_MFUNC_ID)
		buffer_add_text(out, type_name(lookup, scope));
	else
		add_string(lookup, scope, out);
	buffer_printf(out, "%s%s", out->count ? "::" : "", name);
}

const char *pdb_id_name(struct pdb_lookup *lookup, uint32_t id)
{
	uint32_t *known = idmap_slot(&lookup->id_texts, id);
	if (!*known) {
		SCOPED(buffer) struct buffer name = {0};
		add_id_name(lookup, id, &name);
		*known = keep(lookup, buffer_text(&name), NAME_MOST_BYTES);
	}
	return lookup->texts.items[*known - 1];
}
