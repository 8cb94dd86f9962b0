#include "report/dumper_lines.h"

#include "base/decimal.h"
#include "model/stacks.h"
#include "report/dumper_plans.h"
#include "report/fields.h"
#include "report/piece.h"

// A cached text goes by its shape, its width or another detail, and an id. These shapes are not those of cells.
enum {
	CALL_ROW = DUMPER_FUNCTION + 1,
	CALL_NAME
};

static inline uint64_t make_key(unsigned shape, unsigned detail, uint32_t id)
{
	return (uint64_t)shape << 56 | (uint64_t)detail << 32 | id;
}

static inline char *put_hex(char *at, uint64_t value, int width)
{
	int count = MAX(width - 2, (67 - __builtin_clzll(value | 1)) / 4);
	at = mempcpy(at, ", 0x", 4);
	for (int i = count; i--; value >>= 4)
		at[i] = "0123456789abcdef"[value & 15];
	return at + count;
}

static void add_address(const struct frame *frame, struct buffer *out)
{
	vec_reserve(out, NUMBER_BYTES);
	out->count = put_hex(out->items + out->count, frame->address, 18) - out->items;
}

static void add_function(const struct model *model, uint32_t id, struct buffer *out)
{
	uint32_t label = model->stacks->functions.items[id].label;
	field_append_text(out, label ? model_text(model, label) : string_of(UNKNOWN_NAME "!" UNKNOWN_NAME), 0);
}

// After a space, the field gets its comma.
static void add_process(const struct model *model, uint32_t id, bool idle, struct buffer *out)
{
	const struct process *process = model_process(model, id);
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_char(&text, ' ');
	field_add_process(&text, idle ? string_of("Idle") : model_text(model, process->name), idle ? 0 : process->pid);
	buffer_add(out, text.items + 1, text.count - 1);
}

static void add_host(struct string endpoint, int width, struct buffer *out)
{
	const char *colon = endpoint.text ? strrchr(endpoint.text, ':') : NULL;
	size_t bracket = colon && *endpoint.text == '[' && colon > endpoint.text + 1;
	if (colon)
		endpoint = (struct string){endpoint.text + bracket, colon - endpoint.text - 2 * bracket};
	field_append_text(out, endpoint, width);
}

static void add_handler(const struct model *model, uint32_t module, uint32_t function, struct buffer *out)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_char(&text, ' ');
	field_add_function(&text, model_text(model, model_string(model, module)),
	                   model_text(model, model_string(model, function)), 0);
	buffer_add(out, text.items + 1, text.count - 1);
}

static void make_text(const void *context, uint64_t key, struct buffer *out)
{
	const struct model *model = context;
	unsigned shape = key >> 56, detail = key >> 32 & MOST_DETAIL;
	uint32_t id = key;
	if (shape == DUMPER_STRING || shape == DUMPER_NAME)
		field_append_text(out, model_text(model, shape == DUMPER_NAME ? id : model_string(model, id)),
		                  (int)detail);
	else if (shape == DUMPER_HOST)
		add_host(model_text(model, model_string(model, id)), (int)detail, out);
	else if (shape == DUMPER_LABEL)
		field_append_text(out, string_of(field_label(detail, id)), 0);
	else if (shape == DUMPER_PROCESS)
		add_process(model, id, false, out);
	else if (shape == DUMPER_THREAD_PROCESS)
		add_process(model, model_thread(model, id)->process, id == THREAD_IDLE, out);
	else if (shape == DUMPER_FUNCTION)
		add_function(model, id, out);
	else if (shape == DUMPER_HANDLER)
		add_handler(model, detail, id, out);
	else {
		const struct frame *frame = stacks_frame(model, id);
		if (shape == CALL_ROW)
			add_address(frame, out);
		add_function(model, model->stacks->calls.items[frame->calls + detail].function, out);
	}
}

// The digits are counted first, so that they go straight to their place.
static inline char *put_number(char *at, int64_t value, int width)
{
	static const char padding[COPY_BYTES] = ",                                                               ";
	static const uint64_t powers[] = {0,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
	                                  1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
	uint64_t size = value == MISSING ? 1 : llabs(value);
	int guess = (64 - __builtin_clzll(size | 1)) * 1233 >> 12; // log10(2) is 1233 / 4096
	int length = guess + (size >= powers[guess]) + (value < 0);
	memcpy(at, padding, COPY_BYTES);
	at += 2 + MAX(width - length, 0);
	*at = '-';
	return put_decimal(at + (value < 0), size);
}

static inline char *put_word(char *at, const char *word, int width)
{
	size_t length = strlen(word), padding = 2 + width - MIN(length, (size_t)width);
	memset(at, ' ', COPY_BYTES);
	*at = ',';
	return mempcpy(at + padding, word, length);
}

static inline int64_t read_value(const struct model *model, const struct dumper_cell *cell, const char *event)
{
	const void *field = event + cell->offset;
	if (cell->size == 4)
		return *(const int32_t *)field;
	if (cell->size == 8)
		return *(const int64_t *)field;
	return cell->get         ? cell->get(model, event)
	       : cell->size == 2 ? *(const uint16_t *)field
	                         : *(const uint8_t *)field;
}

static inline uint32_t read_id(const char *event, uint16_t offset)
{
	return *(const uint32_t *)(event + offset);
}

static inline int64_t tid_of(const struct model *model, uint32_t thread)
{
	return thread == THREAD_IDLE ? 0 : model_thread(model, thread)->tid;
}

// Ends the page's text at `at`, and makes room after it.
static inline char *make_room(struct event_page *page, const char *at, size_t size)
{
	page->text.count = at - page->text.items;
	vec_reserve(&page->text, size);
	return page->text.items + page->text.count;
}

static inline char *put_cached(const struct model *model, struct event_page *page, char *at, uint64_t key, size_t spare)
{
	struct string text = cell_cache_get(&page->cache, key, make_text, model);
	return put_piece(make_room(page, at, text.length + spare), text, COPY_BYTES);
}

static inline const struct frame *innermost(const struct model *model, uint32_t stack)
{
	return stacks_frame(model, model->stacks->all.items[stack].frame);
}

static uint64_t handler_key(const struct model *model, const struct interrupt_event *event)
{
	if (event->handler)
		return make_key(DUMPER_FUNCTION, 0, innermost(model, event->handler)->function);
	return make_key(DUMPER_HANDLER, event->module <= MOST_DETAIL ? event->module : 0,
	                event->function ? event->function : event->name);
}

static inline char *put_cell(const struct model *model, const struct plan *plan, const struct dumper_cell *cell,
                             const char *event, struct event_page *page, char *at)
{
	int64_t value = cell->shape == DUMPER_TEXT ? 0 : read_value(model, cell, event);
	switch (cell->shape) {
	case DUMPER_NUMBER:
		return put_number(at, value, cell->width);
	case DUMPER_MICROSECONDS:
		return put_number(at, microseconds(value), cell->width);
	case DUMPER_TID:
		return put_number(at, tid_of(model, value), cell->width);
	case DUMPER_HEX:
		return put_hex(at, value == MISSING ? 0 : value, cell->width);
	case DUMPER_ADDRESS:
		return put_hex(at, innermost(model, value)->address, cell->width);
	case DUMPER_WORD:
		return put_word(at, cell->words[value] ? cell->words[value] : "Unknown", cell->width);
	case DUMPER_TEXT:
		page->text.count = at - page->text.items;
		field_append_text(&page->text, *(const struct string *)(event + cell->offset), 0);
		return make_room(page, page->text.items + page->text.count, plan->most_bytes);
	case DUMPER_HANDLER:
		return put_cached(model, page, at, handler_key(model, (const struct interrupt_event *)event),
		                  plan->most_bytes);
	case DUMPER_FUNCTION:
		return put_cached(model, page, at, make_key(cell->shape, 0, innermost(model, value)->function),
		                  plan->most_bytes);
	default:
		return put_cached(
		        model, page, at,
		        make_key(cell->shape, cell->shape == DUMPER_LABEL ? cell->kind : (unsigned)cell->width, value),
		        plan->most_bytes);
	}
}

struct stack_maker {
	const struct dumper_lines *lines;
	struct cell_cache *calls;
};

static void end_piece(struct buffer *out, size_t start)
{
	buffer_add_char(out, '\n');
	uint32_t length = out->count - start - sizeof(length);
	memcpy(out->items + start, &length, sizeof(length));
}

// A piece for each row: its length, and then what follows the thread id.
static void make_stack(const void *context, uint64_t index, struct buffer *out)
{
	const struct stack_maker *maker = context;
	const struct model *model = maker->lines->model;
	bool one_line = maker->lines->one_line_stacks;
	size_t start = 0;
	int64_t number = 0;
	for (; index > STACK_INCOMPLETE; index = model->stacks->all.items[index].parent) {
		uint32_t frame = model->stacks->all.items[index].frame;
		for (uint32_t call = stacks_frame(model, frame)->call_count; call--; number++) {
			if (number && !one_line)
				end_piece(out, start);
			if (!number || !one_line) {
				start = out->count;
				vec_reserve(out, NUMBER_BYTES);
				char *at = out->items + start + sizeof(uint32_t);
				out->count = (one_line ? at : put_number(at, number + 1, 3)) - out->items;
			}
			uint64_t key = make_key(one_line ? CALL_NAME : CALL_ROW, call, frame);
			struct string text = cell_cache_get(maker->calls, key, make_text, model);
			buffer_add(out, text.text, text.length);
		}
	}
	if (number)
		end_piece(out, start);
}

static void add_stack(const struct dumper_lines *lines, int64_t time_ns, uint32_t thread, uint32_t index,
                      struct event_page *page)
{
	char start[NAME_WIDTH + NUMBER_BYTES];
	char *at = put_number(mempcpy(start, "                  Stack", NAME_WIDTH), microseconds(time_ns), TIME_WIDTH);
	size_t start_length = put_number(at, tid_of(lines->model, thread), TIME_WIDTH) - start;
	struct string pieces =
	        cell_cache_get(&page->stacks, index, make_stack, &(struct stack_maker){lines, &page->cache});
	// A piece is longer than a fourth of a row's start.
	vec_reserve(&page->text, 5 * pieces.length + 3 * COPY_BYTES);
	at = page->text.items + page->text.count;
	for (const char *piece = pieces.text; piece < pieces.text + pieces.length;) {
		uint32_t length;
		memcpy(&length, piece, sizeof(length));
		memcpy(at, start, COPY_BYTES);
		at = put_piece(at + start_length, (struct string){piece + sizeof(length), length}, COPY_BYTES);
		piece += sizeof(length) + length;
	}
	page->text.count = at - page->text.items;
}

static void add_event_name(const struct model *model, const struct plan *plan, const struct event_event *event,
                           struct buffer *out)
{
	const char *provider = model_text(model, model_string(model, event->provider)).text;
	const char *name = model_text(model, model_string(model, event->name)).text;
	SCOPED(mem)
	char *whole = mem_printf("%s/%s%s", provider ? provider : "", name ? name : "", strrchr(plan->row.name, '/'));
	field_add_text(out, string_of(whole), NAME_WIDTH);
}

static void add_line(const struct dumper_lines *lines, const struct plan *plan, const char *event,
                     struct event_page *page)
{
	if (plan->row.named_by_event)
		add_event_name(lines->model, plan, (const struct event_event *)event, &page->text);
	vec_reserve(&page->text, plan->name.length + plan->most_bytes);
	char *at = page->text.items + page->text.count;
	at = plan->row.named_by_event ? at : put_piece(at, plan->name, COPY_BYTES);
	for (const struct step *step = plan->steps.items, *end = step + plan->steps.count; step < end; step++) {
		at = put_cell(lines->model, plan, &step->cell, event, page, at);
		at = step->after.length ? put_piece(at, step->after, COPY_BYTES) : at;
	}
	page->text.count = at - page->text.items;
	if (plan->row.stack_offset && read_id(event, plan->row.stack_offset))
		add_stack(lines, *(const int64_t *)event, read_id(event, plan->row.thread_offset),
		          read_id(event, plan->row.stack_offset), page);
}

static bool takes(const struct model *model, const struct plan *plan, const char *event)
{
	const struct dumper_row *row = &plan->row;
	if ((row->when && !row->when(event)) ||
	    (row->also && (!plan->also || model_string(model, read_id(event, row->also_offset)) != plan->also)))
		return false;
	for (const uint32_t *word = plan->words; *word; word++)
		if (*word == model_string(model, read_id(event, row->word_offset)))
			return true;
	return !row->words;
}

size_t dumper_lines_add(const struct dumper_lines *lines, const struct ordered_event *events, size_t count,
                        struct event_page *page, size_t full_bytes)
{
	size_t done = 0;
	for (; done < count && page->text.count < full_bytes; done++) {
		const struct group *group = events[done].context;
		const struct plan *last = group->plans.items + group->plans.count - !group->at_start;
		size_t start = page->text.count;
		for (const struct plan *plan = group->plans.items; plan < last; plan++)
			if (takes(lines->model, plan, events[done].event))
				add_line(lines, plan, events[done].event, page);
		if (!group->at_start && page->text.count == start)
			add_line(lines, last, events[done].event, page);
	}
	return done;
}
