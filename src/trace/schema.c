#include "trace/schema.h"

#include <ctype.h>

static void add_name(struct buffer *out, const char *name)
{
	buffer_add(out, name, strlen(name) + 1);
}

void schema_encode(struct buffer *out)
{
	buffer_add_uleb(out, EVENT_COUNT);
	for (const struct event_type *type = event_types; type < event_types + EVENT_COUNT; type++) {
		add_name(out, type->name);
		buffer_add_char(out, type->counted);
		buffer_add_uleb(out, type->field_count);
		for (size_t i = 0; i < type->field_count; i++) {
			add_name(out, type->fields[i].name);
			add_name(out, field_kinds[type->fields[i].kind].name);
		}
	}
}

// Names reach reports as they are, so they must be plain words.
static const char *read_name(struct cursor *in)
{
	const char *name = cursor_string(in);
	size_t length = 0;
	while (isalnum((unsigned char)name[length]) || name[length] == '_')
		length++;
	if (!length || length > 64 || name[length])
		cursor_fail(in);
	return name;
}

// A kind from a later release is still a number.
static enum field_kind read_kind(struct cursor *in)
{
	const char *name = read_name(in);
	for (int kind = 0; kind < KIND_COUNT; kind++)
		if (!strcmp(field_kinds[kind].name, name))
			return kind;
	return KIND_U64;
}

// Lays the fields out as a struct, which serves if this release has none for the event.
static const struct event_type *read_type(struct cursor *in, struct arena *arena)
{
	struct event_type *type = arena_alloc(arena, sizeof(*type));
	type->name = read_name(in);
	type->counted = cursor_u8(in);
	uint64_t field_count = cursor_uleb(in);
	if (!field_count || field_count > SCHEMA_MOST_FIELDS) {
		cursor_fail(in);
		return type;
	}
	struct event_field *fields = arena_alloc(arena, field_count * sizeof(*fields));
	for (size_t i = 0; i < field_count; i++) {
		const char *name = read_name(in);
		fields[i] = (struct event_field){name, read_kind(in), type->size, ""};
		type->size += MAX(field_kinds[fields[i].kind].size, sizeof(uint64_t));
	}
	type->fields = fields;
	type->field_count = field_count;
	return type;
}

static struct stored_type match_type(const struct event_type *in_file)
{
	struct stored_type stored = {.type = in_file, .id = -1};
	for (int id = 0; id < EVENT_COUNT; id++)
		if (!strcmp(event_types[id].name, in_file->name))
			stored = (struct stored_type){.type = &event_types[id], .id = id};
	memset(stored.columns, -1, sizeof(stored.columns));
	for (size_t i = 0; i < stored.type->field_count; i++) {
		const struct event_field *wanted = &stored.type->fields[i];
		for (size_t column = 0; column < in_file->field_count; column++)
			if (!strcmp(in_file->fields[column].name, wanted->name) &&
			    in_file->fields[column].kind == wanted->kind)
				stored.columns[i] = (int8_t)column;
	}
	return stored;
}

bool schema_decode(struct cursor in, struct arena *arena, struct schema *schema_out, struct error *err)
{
	uint64_t type_count = cursor_uleb(&in);
	if (type_count > SCHEMA_MOST_TYPES)
		return fail(err, "it describes more than %d kinds of event", SCHEMA_MOST_TYPES);
	struct stored_type *types = arena_alloc(arena, type_count * sizeof(*types));
	for (size_t i = 0; i < type_count && !in.failed; i++)
		types[i] = match_type(read_type(&in, arena));
	if (in.failed)
		return fail(err, "its description of its events is corrupt");
	*schema_out = (struct schema){types, type_count};
	return true;
}
