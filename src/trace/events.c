#include "trace/events.h"

#include <stddef.h>

#define DESCRIBE_FIELD(event, kind, name, about) {#name, KIND_##kind, offsetof(struct event##_event, name), about},
#define DESCRIBE_FIELDS(event, affects) \
	static const struct event_field event##_fields[] = {FIELDS_##event(DESCRIBE_FIELD, event)};
EVENTS(DESCRIBE_FIELDS)

#define DESCRIBE_EVENT(event, affects) \
	{#event, (affects) != 0, sizeof(struct event##_event), COUNT_OF(event##_fields), event##_fields, affects},
const struct event_type event_types[EVENT_COUNT] = {EVENTS(DESCRIBE_EVENT)};

#define DESCRIBE_KIND(kind, type) {#kind, sizeof(type)},
const struct kind_info field_kinds[KIND_COUNT] = {FIELD_KINDS(DESCRIBE_KIND)};

enum {
	MOST_LABELS = 16
};

static const char *const labels[KIND_COUNT][MOST_LABELS] = {
        [KIND_STATE] = {NULL, "running", "ready", "sleeping", "blocked", "idle", "stopped", "dead", "new"},
        [KIND_CONTEXT] = {NULL, "thread", "irq", "softirq", "timer"},
        [KIND_ORIGIN] = {NULL, "existing", "fork", "exec"},
        [KIND_CODE] = {NULL, "elf", "kernel", "jit"},
        [KIND_DETAIL] = {"none", "exports", "symbols", "lines"},
};

void event_clear(const struct event_type *type, void *event)
{
	memset(event, 0, type->size);
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++)
		field_set_unknown(field->kind, 1, (char *)event + field->offset);
}

void field_set_unknown(enum field_kind kind, size_t count, void *values)
{
	memset(values, kind == KIND_I32 ? -1 : 0, count * field_kinds[kind].size);
	for (size_t i = 0; kind == KIND_TEXT && i < count; i++)
		((struct string *)values)[i].text = "";
	for (size_t i = 0; (kind == KIND_I64 || kind == KIND_LENGTH) && i < count; i++)
		((int64_t *)values)[i] = UNKNOWN_I64;
}

const char *field_label(enum field_kind kind, unsigned value)
{
	return value < MOST_LABELS ? labels[kind][value] : NULL;
}
