#include "trace/events.h"

#include <stddef.h>

#define DESCRIBE_FIELD(event, kind, name, about) {#name, KIND_##kind, offsetof(struct event##_event, name), about},
#define DESCRIBE_FIELDS(event, counted) \
	static const struct event_field event##_fields[] = {FIELDS_##event(DESCRIBE_FIELD, event)};
EVENTS(DESCRIBE_FIELDS)

#define DESCRIBE_EVENT(event, counted) \
	{#event, counted, sizeof(struct event##_event), COUNT_OF(event##_fields), event##_fields},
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

const char *field_label(enum field_kind kind, unsigned value)
{
	return value < MOST_LABELS ? labels[kind][value] : NULL;
}
