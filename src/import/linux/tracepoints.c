#include "import/linux/tracepoints.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/parse.h"
#include "base/text.h"
#include "import/linux/format_text.h"
#include "import/linux/translations.h"
#include "symbols/tracepoint_payloads.h"

#define VECTORS "@(local_timer|reschedule|call_function?(_single)|irq_work|x86_platform_ipi|*_apic)"

static const struct translation translations[] = {
        {"sched_switch", translate_switch},
        {"sched_waking", translate_waking, "sched_switch"},
        {"sched_wakeup_new", translate_waking, "sched_switch"},
        {"sched_wakeup", translate_wakeup, "sched_switch"},
        {"sched_migrate_task", translate_migration},
        {"task_newtask", translate_new_task},
        {"task_rename", translate_rename},
        {"sched_process_fork", translate_fork},
        {"sched_process_exec", translate_exec},
        {"sched_process_exit", translate_exit},
        {"cpu_idle", translate_idle},
        {"cpu_frequency", translate_frequency},
        {"irq_handler_entry", translate_irq_entry, "irq_handler_exit"},
        {"irq_handler_exit", translate_irq_exit, "irq_handler_entry"},
        {"softirq_entry", translate_softirq_entry, "softirq_exit"},
        {"softirq_exit", translate_softirq_exit, "softirq_entry"},
        {VECTORS "_entry", translate_vector_entry, VECTORS "_exit"},
        {VECTORS "_exit", translate_vector_exit, VECTORS "_entry"},
        {"block_rq_insert", translate_insert, "block_rq_complete"},
        {"block_rq_issue", translate_issue, "block_rq_complete"},
        {"block_rq_complete", translate_completion, "block_rq_issue"},
        {"@(tracing_mark_write|print)", translate_marker},
};

static const char *no_function(void *context, uint64_t address)
{
	(void)context, (void)address;
	return NULL;
}

static bool no_outsider(void *context, uint32_t tid)
{
	(void)context, (void)tid;
	return false;
}

void tracepoints_init(struct tracepoints *tracepoints, struct machine *machine)
{
	*tracepoints = (struct tracepoints){machine, .json = {no_function, no_outsider}};
	vec_push(&tracepoints->kinds, NULL);
}

void tracepoints_cleanup(struct tracepoints *tracepoints)
{
	VEC_FOR(kind, &tracepoints->kinds) {
		if (*kind)
			tracepoint_format_cleanup(&(*kind)->format);
		free(*kind);
	}
	vec_free(&tracepoints->kinds);
	strings_cleanup(&tracepoints->names);
	idmap_cleanup(&tracepoints->kinds_by_id);
	tracepoint_json_cleanup(&tracepoints->json);
	buffer_cleanup(&tracepoints->text);
	idmap_cleanup(&tracepoints->requests_by_place);
	vec_free(&tracepoints->requests);
	vec_free(&tracepoints->free_requests);
	vec_free(&tracepoints->spans);
	vec_free(&tracepoints->free_spans);
	vec_free(&tracepoints->async_spans);
	strings_cleanup(&tracepoints->async_keys);
}

static uint32_t add_kind(struct tracepoints *tracepoints, const char *group, struct string name)
{
	SCOPED(mem) char *full = group ? mem_printf("%s:%s", group, name.text) : NULL;
	uint32_t id = full ? strings_intern(&tracepoints->names, full, strlen(full))
	                   : strings_intern(&tracepoints->names, name.text, name.length);
	if (id < tracepoints->kinds.count)
		return id;
	struct tracepoint_kind *kind = mem_zalloc(sizeof(*kind));
	vec_push(&tracepoints->kinds, kind);
	kind->group = group ? arena_text(&tracepoints->names.arena, group, strlen(group)) : "ftrace";
	kind->name = strings_get(&tracepoints->names, id).text + (group ? strlen(group) + 1 : 0);
	return id;
}

struct tracepoint_kind *tracepoints_kind(struct tracepoints *tracepoints, struct string name)
{
	uint32_t id = add_kind(tracepoints, NULL, name);
	return tracepoints->kinds.items[id];
}

void tracepoints_describe(struct tracepoints *tracepoints, const char *group, struct cursor text)
{
	struct format_title title;
	if (!format_text_title(text, &title) || idmap_get(&tracepoints->kinds_by_id, title.id))
		return;
	uint32_t id = *idmap_slot(&tracepoints->kinds_by_id, title.id) =
	        add_kind(tracepoints, group, string_of(title.name));
	tracepoints->kinds.items[id]->description =
	        cursor_over(arena_text(&tracepoints->names.arena, (const char *)text.at, text.left), text.left);
}

struct tracepoint_kind *tracepoints_kind_by_id(struct tracepoints *tracepoints, uint32_t id)
{
	uint32_t *slot = idmap_slot(&tracepoints->kinds_by_id, id);
	if (!*slot) {
		char name[16];
		snprintf(name, sizeof(name), "%u", id);
		*slot = add_kind(tracepoints, "unknown", string_of(name));
		import_warn(tracepoints->machine->import,
		            "the file does not describe some of its tracepoints, which have numbers for names");
	}
	return tracepoints->kinds.items[*slot];
}

void tracepoints_prepare(struct tracepoint_kind *kind)
{
	if (!EXCHANGE(kind->description.left, 0))
		return;
	SCOPED(buffer) struct buffer text = {0};
	format_text_clean((const char *)kind->description.at, &text);
	tracepoint_format_parse(text.items, text.count, &kind->format, &(struct error){0});
	SCOPED(mem) char *name = mem_printf("%s:%s", kind->group, kind->name);
	tracepoint_find_payloads(&kind->format, name);
	kind->parks_at_64 = strstr((const char *)kind->description.at, "\"I\"");
}

void tracepoints_expect(struct tracepoints *tracepoints, struct tracepoint_kind *kind)
{
	if (kind->count++)
		return;
	tracepoints_prepare(kind);
	for (size_t i = 0; i < COUNT_OF(translations) && !kind->translation; i++) {
		if (!fnmatch(translations[i].name, kind->name, FNM_EXTMATCH)) {
			kind->translation = &translations[i];
			tracepoints->expected |= 1ULL << i;
		}
	}
}

bool tracepoints_include(const struct tracepoints *tracepoints, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(translations); i++)
		if (tracepoints->expected >> i & 1 && !strcmp(translations[i].name, name))
			return true;
	return false;
}

void tracepoints_start(struct tracepoints *tracepoints)
{
	struct machine *machine = tracepoints->machine;
	machine->has_switches |= tracepoints_include(tracepoints, "sched_switch");
	tracepoints->has_waking = tracepoints_include(tracepoints, "sched_waking");
	machine->has_wakeups = tracepoints->has_waking || tracepoints_include(tracepoints, "sched_wakeup");
	for (size_t id = 1; id < tracepoints->kinds.count; id++) {
		struct tracepoint_kind *kind = tracepoints->kinds.items[id];
		if (!kind->count)
			continue;
		machine_count_fact(machine, "records.", strings_get(&tracepoints->names, id).text, kind->count);
		kind->group_id = word(tracepoints, kind->group);
		kind->name_id = word(tracepoints, kind->name);
		const char *needs = kind->translation ? kind->translation->needs : NULL;
		if (needs &&
		    !(strcmp(needs, "sched_switch") ? tracepoints_include(tracepoints, needs) : machine->has_switches))
			kind->translation = NULL;
	}
}

enum waker_context tracepoint_context(struct cursor data)
{
	enum {
		HARD_IRQ = 0x08,
		SOFT_IRQ = 0x10,
		NMI = 0x40
	};
	cursor_u16(&data);
	uint8_t flags = cursor_u8(&data);
	return flags & (HARD_IRQ | NMI) ? CONTEXT_IRQ : flags & SOFT_IRQ ? CONTEXT_SOFTIRQ : CONTEXT_THREAD;
}

int32_t tracepoint_tid(struct cursor data)
{
	cursor_u32(&data);
	return (int32_t)cursor_u32(&data);
}

static const char *printed_value(const struct hit *hit, const char *name)
{
	for (size_t i = 0; i < hit->field_count; i++)
		if (!strcmp(hit->fields[i].name, name))
			return hit->fields[i].value;
	return NULL;
}

// The field, and its bytes.
static const struct tracepoint_field *find_field(const struct hit *hit, const char *name, struct cursor *bytes_out)
{
	VEC_FOR(field, &hit->kind->format.fields) {
		if (*field->name != *name || strcmp(field->name, name) != 0)
			continue;
		struct cursor data = cursor_at(hit->data.at, hit->data.left, field->offset);
		size_t size = field->size_bytes ? field->size_bytes : data.left;
		if (field->place != PLACE_FIXED) {
			size_t offset = cursor_u16(&data) + (field->place == PLACE_RELATIVE ? field->offset + 4 : 0);
			size = cursor_u16(&data);
			data = cursor_at(hit->data.at, hit->data.left, offset);
		}
		*bytes_out = cursor_split(&data, size);
		return data.failed ? NULL : field;
	}
	return NULL;
}

bool hit_number(const struct hit *hit, const char *name, int64_t *number_out)
{
	const char *printed = printed_value(hit, name);
	if (printed) {
		char *end;
		*number_out = (int64_t)strtoull(printed, &end, starts_with(printed, "0x") ? 16 : 10);
		return end != printed && (!*end || *end == ' ');
	}
	struct cursor bytes;
	const struct tracepoint_field *field = find_field(hit, name, &bytes);
	if (!field || field->meaning >= MEANS_TEXT || !bytes.left || bytes.left > sizeof(uint64_t))
		return false;
	uint64_t value = 0;
	memcpy(&value, bytes.at, bytes.left);
	unsigned unused_bits = 64 - 8 * bytes.left;
	*number_out = field->is_signed ? (int64_t)(value << unused_bits) >> unused_bits : (int64_t)value;
	return true;
}

char *hit_text(struct tracepoints *tracepoints, const struct hit *hit, const char *name)
{
	const char *printed = printed_value(hit, name);
	struct cursor bytes;
	const struct tracepoint_field *field = printed ? NULL : find_field(hit, name, &bytes);
	tracepoints->text.count = 0;
	if (printed)
		buffer_add_text(&tracepoints->text, printed);
	else if (field && field->meaning >= MEANS_TEXT)
		buffer_add(&tracepoints->text, bytes.at, bytes.left);
	return buffer_text(&tracepoints->text);
}

// Short enough for any reader of JSON, and without the leading zeros that would make it something else.
static bool is_plain_number(const char *text)
{
	text += *text == '-';
	size_t digits = strspn(text, "0123456789");
	return digits && digits < 19 && !text[digits] && (*text != '0' || digits == 1);
}

static struct string printed_json(struct tracepoint_json *json, const struct hit *hit)
{
	json->text.count = 0;
	buffer_add_char(&json->text, '{');
	for (const struct printed_field *field = hit->fields; field < hit->fields + hit->field_count; field++) {
		if (field != hit->fields)
			buffer_add_char(&json->text, ',');
		text_add_value(&json->text, string_of(field->name), SYNTAX_JSON);
		buffer_add_char(&json->text, ':');
		if (is_plain_number(field->value))
			buffer_add_text(&json->text, field->value);
		else
			tracepoint_json_add_text(json, field->value, strlen(field->value));
	}
	buffer_add_char(&json->text, '}');
	return string_in(&json->text);
}

void tracepoints_add(struct tracepoints *tracepoints, const struct hit *hit)
{
	const struct tracepoint_kind *kind = hit->kind;
	if (kind->translation && hit->cpu >= 0 && kind->translation->translate(tracepoints, hit))
		return;
	bool in_interrupt = hit->context > CONTEXT_THREAD;
	struct tracepoint_json *json = &tracepoints->json;
	BACKLOG_ADD(&tracepoints->machine->backlog, event, tracepoints->machine->now_ns, UNKNOWN_I64,
	            .in_interrupt = in_interrupt, .cpu = hit->cpu, .thread = in_interrupt ? 0 : hit->thread,
	            .provider = kind->group_id, .name = kind->name_id, .stack = hit->stack,
	            .fields = hit->fields ? printed_json(json, hit)
	                                  : tracepoint_json_write(json, &kind->format, hit->data.at, hit->data.left));
}

void tracepoints_finish(struct tracepoints *tracepoints)
{
	finish_idle_stays(tracepoints);
	finish_requests(tracepoints);
	finish_spans(tracepoints);
}
