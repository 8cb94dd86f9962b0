#include "import/etl/providers/schema.h"

#include "base/text.h"

void etw_store_cleanup(struct etw_store *store)
{
	arena_cleanup(&store->arena);
	strings_cleanup(&store->field_names);
	vec_free(&store->fields);
	buffer_cleanup(&store->text);
}

static struct string bounded(const char *name)
{
	return (struct string){name, strnlen(name, ETW_LONGEST_NAME)};
}

static struct string keep_text(struct etw_store *store)
{
	return (struct string){arena_text(&store->arena, buffer_text(&store->text), store->text.count),
	                       store->text.count};
}

const char *etw_name(struct etw_store *store, const char *name)
{
	return name && *name ? arena_text(&store->arena, name, bounded(name).length) : NULL;
}

// Programs often have the opcode in an event's name as well.
static const char *stem_of(struct etw_store *store, struct string task, const char *opcode)
{
	size_t suffix = opcode ? strlen(opcode) : 0;
	bool has_suffix = suffix && task.length > suffix && !memcmp(task.text + task.length - suffix, opcode, suffix);
	return arena_text(&store->arena, task.text, task.length - (has_suffix ? suffix : 0));
}

struct etw_schema *etw_schema_new(struct etw_store *store, enum schema_origin origin, const char *task,
                                  const char *opcode, unsigned id)
{
	struct etw_schema *schema = arena_alloc(&store->arena, sizeof(*schema));
	schema->origin = origin;
	store->text.count = 0;
	if (task && *task)
		buffer_add(&store->text, task, bounded(task).length);
	else
		buffer_printf(&store->text, "EventID(%u)", id);
	schema->stem = stem_of(store, string_in(&store->text), opcode);
	if (opcode && *opcode)
		buffer_printf(&store->text, "/%.*s", ETW_LONGEST_NAME, opcode);
	schema->name = keep_text(store).text;
	return schema;
}

const char *etw_opcode_name(unsigned opcode)
{
	static const char *const names[] = {NULL,        "Start", "Stop",   "DCStart", "DCStop",
	                                    "Extension", "Reply", "Resume", "Suspend", "Send"};
	return opcode < COUNT_OF(names) ? names[opcode] : opcode == 240 ? "Receive" : NULL;
}

static void spell_key(struct etw_store *store, const struct etw_fields *list, const char *name)
{
	store->text.count = 0;
	buffer_add(&store->text, &list->serial, sizeof(list->serial));
	buffer_add_char(&store->text, '"');
	text_escape(&store->text, bounded(name), SYNTAX_JSON);
}

struct etw_field *etw_field_find(struct etw_store *store, const struct etw_fields *list, const char *name)
{
	spell_key(store, list, name);
	uint32_t id = strings_find(&store->field_names, store->text.items, store->text.count);
	return id ? store->fields.items[id - 1] : NULL;
}

struct etw_field *etw_field_add(struct etw_store *store, struct etw_fields *list, const char *name)
{
	if (!list->serial)
		list->serial = ++store->list_count;
	list->count++;
	spell_key(store, list, name);
	while (strings_intern(&store->field_names, store->text.items, store->text.count) <= store->fields.count)
		buffer_printf(&store->text, "_%u", list->count);
	buffer_add_text(&store->text, "\":");

	struct etw_field *field = arena_alloc(&store->arena, sizeof(*field));
	field->key.length = store->text.count - sizeof(list->serial);
	field->key.text = memcpy(arena_alloc(&store->arena, field->key.length + ETW_KEY_STEP),
	                         store->text.items + sizeof(list->serial), field->key.length);
	vec_push(&store->fields, field);
	*(list->last ? &list->last->next : &list->first) = field;
	return list->last = field;
}

void etw_map_reserve(struct etw_store *store, struct etw_map *map, size_t count)
{
	map->labels = arena_alloc(&store->arena, count * sizeof(*map->labels));
	map->count = 0;
}

void etw_map_add(struct etw_store *store, struct etw_map *map, uint64_t value, const char *text)
{
	if (map->is_of_bits && map->count == ETW_MOST_BIT_LABELS)
		return;
	store->text.count = 0;
	text_escape(&store->text, bounded(text), SYNTAX_JSON);
	map->labels[map->count++] = (struct etw_label){value, keep_text(store)};
}

static int compare_labels(const void *left, const void *right)
{
	const struct etw_label *a = left, *b = right;
	return a->value != b->value ? COMPARE(a->value, b->value) : strcmp(a->text.text, b->text.text);
}

void etw_map_sort(struct etw_map *map)
{
	qsort(map->labels, map->count, sizeof(*map->labels), compare_labels);
}
