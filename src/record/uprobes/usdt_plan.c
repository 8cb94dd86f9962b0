#include "record/uprobes/usdt_plan.h"

#include <stdio.h>

#include "base/file.h"
#include "record/event_fields.h"
#include "symbols/usdt_notes.h"
#include "symbols/variable.h"

_Static_assert((int)USDT_OPERANDS == (int)USDT_MOST_ARGUMENTS && (int)USDT_STRINGS == (int)MOST_USDT_STRINGS,
               "a site has room for what a wish may ask");

static void read_notes(struct study *study, struct usdt_notes *notes, struct data_symbols *symbols)
{
	struct elf_file *binary = names_files(study->names).binary;
	if (binary)
		usdt_notes_read(binary, notes);
	VEC_FOR(note, notes) {
		if (strstr(note->arguments, "(%rip)")) {
			data_symbols_read(symbols, study->names);
			return;
		}
	}
}

void usdt_list(struct study *study, const struct wish *wish, struct offers *offers)
{
	SCOPED(vec) struct usdt_notes notes = {0};
	SCOPED(data_symbols) struct data_symbols symbols = {0};
	read_notes(study, &notes, &symbols);
	VEC_FOR(note, &notes) {
		if (!wish_matches_usdt(wish, note->provider, note->name))
			continue;
		struct operand operands[USDT_OPERANDS];
		size_t count = usdt_note_operands(note, &symbols, operands);
		SCOPED(buffer) struct buffer types = {0};
		for (const struct operand *operand = operands; operand < operands + count; operand++) {
			buffer_add_text(&types, types.count ? ", " : "");
			if (operand->size_bytes)
				buffer_printf(&types, "%s%d",
				              operand->is_float    ? "float"
				              : operand->is_signed ? "int"
				                                   : "uint",
				              8 * operand->size_bytes);
			else
				buffer_add_text(&types, "unreadable");
		}
		SCOPED(mem) char *name = mem_printf("%s:%s", note->provider, note->name);
		offers_add(offers, study, name, buffer_text(&types));
	}
}

// Of several, one that lists arguments.
static const struct wish *wish_for(struct study *study, const struct usdt_note *note)
{
	const struct wish *chosen = NULL;
	for (const struct wish *wish = NULL; (wish = study_next(study, wish));)
		if (wish_matches_usdt(wish, note->provider, note->name) && (!chosen || wish->lists_arguments))
			chosen = wish;
	return chosen;
}

// A note that does not point at a no-op is wrong, and a breakpoint there could harm the program.
static bool locate(const struct study *study, const struct usdt_note *note, struct uprobe *uprobe)
{
	uint8_t code[2];
	if (!image_offset_of(study->image, note->address, &uprobe->offset) ||
	    !file_read_at(study->file.fd, code, sizeof(code), uprobe->offset) ||
	    (code[0] != 0x90 && memcmp(code, "\x0f\x1f", 2) != 0))
		return false;
	return !note->semaphore || (image_offset_of(study->image, note->semaphore, &uprobe->semaphore_offset) &&
	                            uprobe->semaphore_offset % 2 == 0 && uprobe->semaphore_offset <= UINT32_MAX);
}

static enum argument_format format_of(const struct wish *wish, size_t index)
{
	return !wish->lists_arguments          ? ARGUMENT_NUMBER
	       : index < wish->arguments.count ? wish->arguments.items[index].format
	                                       : ARGUMENT_LEFT_OUT;
}

static void choose_operands(struct usdt_place *place)
{
	for (size_t i = 0; i < place->operand_count; i++) {
		if (format_of(place->wish, i) == ARGUMENT_LEFT_OUT)
			place->site.operands[i].size_bytes = 0;
		else if (format_of(place->wish, i) == ARGUMENT_STRING)
			place->site.strings[place->site.string_count++] = i;
	}
}

static void add_place(struct usdt_plan *plan, struct study *study, const struct usdt_note *note,
                      const struct wish *wish, const struct data_symbols *symbols)
{
	struct usdt_place place = {.wish = wish};
	struct uprobe uprobe = {.cookie = (union uprobe_cookie){.site = plan->places.count}.word};
	place.operand_count = usdt_note_operands(note, symbols, place.site.operands);
	if (!locate(study, note, &uprobe)) {
		study_note_problem(study, wish, "the note of %.100s:%.100s does not fit the file", note->provider,
		                   note->name);
		return;
	}
	if (wish->arguments.count > place.operand_count) {
		study_note_problem(study, wish, "%.100s:%.100s has %zu arguments, not %zu", note->provider, note->name,
		                   place.operand_count, wish->arguments.count);
		return;
	}
	choose_operands(&place);
	place.provider = arena_text(&plan->arena, note->provider, strlen(note->provider));
	place.name = arena_text(&plan->arena, note->name, strlen(note->name));
	vec_push(&plan->places, place);
	vec_push(&plan->plan.uprobes, uprobe);
	for (const struct wish *other = NULL; (other = study_next(study, other));)
		if (wish_matches_usdt(other, note->provider, note->name))
			study_note_met(study, other);
}

struct plan *usdt_plan_make(struct study *study)
{
	SCOPED(vec) struct usdt_notes notes = {0};
	SCOPED(data_symbols) struct data_symbols symbols = {0};
	read_notes(study, &notes, &symbols);
	struct usdt_plan *plan = mem_zalloc(sizeof(*plan));
	plan->module = study->module;
	VEC_FOR(note, &notes) {
		const struct wish *wish = plan->places.count <= USDT_SITES ? wish_for(study, note) : NULL;
		if (wish)
			add_place(plan, study, note, wish, &symbols);
	}
	if (plan->places.count)
		return &plan->plan;
	usdt_plan_free(&plan->plan);
	return NULL;
}

void usdt_plan_free(struct plan *head)
{
	struct usdt_plan *plan = (struct usdt_plan *)head;
	vec_free(&plan->plan.uprobes);
	vec_free(&plan->places);
	arena_cleanup(&plan->arena);
	free(plan);
}

static void add_number(struct buffer *fields, const struct operand *operand, uint64_t bits, enum argument_format format)
{
	bits &= UINT64_MAX >> (64 - 8 * operand->size_bytes);
	struct variable number = {.size_bytes = operand->size_bytes,
	                          .bit_count = 8 * operand->size_bytes,
	                          .encoding = operand->is_float ? VARIABLE_FLOAT : VARIABLE_SIGNED};
	struct variable_value value = variable_decode(&number, (const uint8_t *)(uint64_t[2]){bits});
	if (format == ARGUMENT_HEX)
		buffer_printf(fields, "\"0x%" PRIx64 "\"", bits);
	else if (value.kind == NUMBER_UNKNOWN)
		buffer_add_text(fields, "null");
	else if (value.kind == NUMBER_REAL)
		buffer_printf(fields, "%.*g", operand->size_bytes == sizeof(float) ? 9 : 17, value.real);
	else if (operand->is_signed)
		buffer_printf(fields, "%" PRId64, value.integer);
	else
		buffer_printf(fields, "%" PRIu64, bits);
}

static void add_string(struct buffer *fields, struct cursor text)
{
	if (text.left)
		text_add_value(fields,
		               (struct string){(const char *)text.at, strnlen((const char *)text.at, text.left - 1)},
		               SYNTAX_JSON);
	else
		buffer_add_text(fields, "null");
}

struct string usdt_write_fields(const struct usdt_place *place, const struct usdt_record *record, struct buffer *fields)
{
	struct cursor text = cursor_over(record->text, record->text_bytes);
	for (size_t i = 0, strings = 0; i < place->operand_count; i++) {
		enum argument_format format = format_of(place->wish, i);
		if (format == ARGUMENT_LEFT_OUT)
			continue;
		char numbered[24];
		snprintf(numbered, sizeof(numbered), "arg%zu", i);
		fields_add_name(fields, place->wish->lists_arguments ? place->wish->arguments.items[i].name : numbered);
		if (format == ARGUMENT_STRING)
			add_string(fields, cursor_split(&text, record->string_bytes[strings++]));
		else if (record->unread >> i & 1)
			buffer_add_text(fields, "null");
		else
			add_number(fields, &place->site.operands[i], record->values[i], format);
	}
	return fields_finish(fields);
}
