#include "model/event_rows.h"

#include <assert.h>

#include "model/stacks.h"
#include "model/stream.h"

struct plan {
	const struct event_field *fields[TABLE_MOST_STORES]; // of the wanted stores
	const struct event_field *length, *only_if;
};

static const struct event_field *find_field(const struct event_type *type, const char *name)
{
	const struct event_field *field = type->fields;
	while (name && strcmp(field->name, name) != 0) {
		field++;
		assert(field < type->fields + type->field_count);
	}
	return name ? field : NULL;
}

static bool is_cpu(const struct event_field *field)
{
	return !strcmp(field->name, "cpu");
}

static bool make_room(struct model *model, struct table_build *build, unsigned store, const struct event_field *field,
                      size_t most_rows, struct error *err)
{
	if (field->kind == KIND_STACK)
		return build_stacks(model, build, store, most_rows, err);
	if (field->kind == KIND_THREAD)
		build_codes(build, store, model->threads.count, most_rows);
	else if (field->kind == KIND_PROCESS)
		build_codes(build, store, model->processes.count, most_rows);
	else if (field->kind == KIND_STRING)
		build_values(build, store, STORE_CODES_32, most_rows);
	else if (is_cpu(field))
		build_values(build, store, STORE_CODES_16, most_rows);
	else if (field->kind == KIND_TIME || field->kind == KIND_ADDRESS || !strcmp(field->name, "offset"))
		build_values(build, store, STORE_WIDE, most_rows);
	else
		build_values(build, store, STORE_SMALL, most_rows);
	return true;
}

// A length from the file, brought within the trace.
static int64_t length_at(const struct plan *plan, const struct block *block, uint32_t i)
{
	int64_t length_ns = plan->length ? ((const int64_t *)block->fields[plan->length->offset])[i] : MISSING;
	return length_ns < 0 ? MISSING : MIN(length_ns, ((const int64_t *)block->fields[0])[i]);
}

// Each kind has a loop of its own, which keeps the choice out of it.
#define READ_EACH(type, expression) \
	for (uint32_t i = 0; i < block->count; i++) { \
		type value = ((const type *)block->fields[field->offset])[i]; \
		cells[i] = (expression); \
	} \
	return

static void read_cells(struct model *model, const struct plan *plan, const struct block *block,
                       const struct event_field *field, int64_t *cells)
{
	const int64_t *times = block->fields[0];
	switch (field->kind) {
	case KIND_TIME:
		READ_EACH(int64_t, value - MAX(length_at(plan, block, i), 0));
	case KIND_LENGTH:
		READ_EACH(int64_t, value < 0 ? MISSING : length_at(plan, block, i));
	case KIND_STRING:
		READ_EACH(uint32_t, model_string(model, value));
	case KIND_TEXT:
		READ_EACH(struct string,
		          known_id(value.length ? strings_intern(&model->strings, value.text, value.length) : 0));
	case KIND_STACK:
		READ_EACH(uint32_t, stacks_resolve(model, value, times[i]));
	case KIND_I32:
		READ_EACH(int32_t, value == -1 ? MISSING : value);
	case KIND_U16:
		READ_EACH(uint16_t, value);
	case KIND_I64:
	case KIND_U64:
	case KIND_ADDRESS:
		READ_EACH(int64_t, value);
	case KIND_FLAG:
		READ_EACH(uint8_t, value != 0);
	default:
		assert(field_kinds[field->kind].size == sizeof(uint32_t));
		READ_EACH(uint32_t, value);
	}
}

static uint32_t keep_chosen(const uint8_t *chosen, uint32_t count, int64_t *cells)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < count; i++) {
		cells[kept] = cells[i];
		kept += chosen[i] != 0;
	}
	return kept;
}

static void add_block(struct model *model, const struct plan *plan, const struct block *block, int64_t *cells,
                      struct table_build *build)
{
	const uint8_t *chosen = plan->only_if ? block->fields[plan->only_if->offset] : NULL;
	uint32_t count = chosen ? keep_chosen(chosen, block->count, cells) : block->count;
	for (unsigned index = 0; index < TABLE_MOST_STORES; index++) {
		const struct event_field *field = plan->fields[index];
		struct store *store = &build->stores[index];
		if (!field)
			continue;
		read_cells(model, plan, block, field, cells);
		if (chosen)
			keep_chosen(chosen, block->count, cells);
		bool cpu = is_cpu(field);
		for (uint32_t i = 0; cpu && i < count; i++)
			cells[i] = cells[i] < 0 ? 0 : MIN(cells[i], STREAM_LAST_CPU) + 1;
		for (uint32_t i = 0; (cpu || field->kind == KIND_STRING) && i < count; i++)
			store->code_count = MAX(store->code_count, (uint32_t)cells[i] + 1);
		for (uint32_t i = 0; i < count; i++)
			store_set(store, build->row_count + i, cells[i]);
	}
	build->row_count += count;
}

static field_set bit_of(const struct event_field *field)
{
	return field ? (field_set)1 << field->offset : 0;
}

bool event_rows_build(const struct event_rows *rows, struct model *model, struct table_build *build, struct error *err)
{
	const struct event_type *type = &event_types[rows->event];
	bool lasts = type->fields[1].kind == KIND_LENGTH;
	struct plan plan = {.length = lasts ? &type->fields[1] : NULL, .only_if = find_field(type, rows->only_if)};
	field_set fields = bit_of(type->fields) | bit_of(plan.length) | bit_of(plan.only_if);
	for (unsigned store = 0; store < TABLE_MOST_STORES; store++) {
		plan.fields[store] = build_wants(build, store) ? find_field(type, rows->fields[store]) : NULL;
		fields |= bit_of(plan.fields[store]);
	}
	// What starts in the range may end, and so be stored, at any later time.
	struct range range = model_range(model, model->options.range);
	range.to_ns = lasts ? INT64_MAX : range.to_ns;
	range.from_ns = rows->event == EVENT_event && model->options.keeps_all_events ? 0 : range.from_ns;
	SCOPED(stream) struct stream *stream = stream_open(model, rows->event, fields, range);

	for (unsigned store = 0; store < TABLE_MOST_STORES; store++)
		if (plan.fields[store] &&
		    !make_room(model, build, store, plan.fields[store], model->trace->row_counts[rows->event], err))
			return false;
	SCOPED(vec) VEC(int64_t) cells = {0};
	for (const struct block *block; (block = stream_next(stream));) {
		vec_extend_to(&cells, block->count);
		add_block(model, &plan, block, cells.items, build);
	}
	for (unsigned store = 0; store < TABLE_MOST_STORES; store++)
		if (plan.fields[store] && plan.fields[store]->kind == KIND_STACK)
			build_stacks_finish(model, build, store);
	return stream_finish(stream, err);
}
