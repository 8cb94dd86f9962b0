#include "query/step.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/bulk.h"
#include "model/stacks.h"
#include "query/result.h"

#define NULL_TEXT "%" // which no text is encoded as

static void add_encoded(struct buffer *out, struct string text)
{
	for (size_t i = 0; i < text.length; i++) {
		unsigned char byte = text.text[i];
		if (byte < ' ' || byte > '~' || byte == '%')
			buffer_printf(out, "%%%02x", byte);
		else
			buffer_add_char(out, (char)byte);
	}
}

// Turns `mark` and two hex digits into that byte, if it is at least `least`.
static struct string decode(const char *text, const char *mark, unsigned least, struct buffer *out)
{
	for (size_t length = strlen(mark); *text; text++) {
		bool coded = !strncmp(text, mark, length) && isxdigit((unsigned char)text[length]) &&
		             isxdigit((unsigned char)text[length + 1]);
		unsigned byte = coded ? strtoul((char[]){text[length], text[length + 1], 0}, NULL, 16) : 0;
		coded &= byte >= least;
		buffer_add_char(out, (char)(coded ? byte : (unsigned char)*text));
		text += coded ? length + 1 : 0;
	}
	return (struct string){buffer_text(out), out->count};
}

void step_format(const struct model *model, const struct table_decl *decl, struct step step, struct buffer *out)
{
	const struct column_decl *column = &decl->columns[step.column];
	buffer_add_text(out, step.kind == STEP_EVENT ? "" : column->name);
	buffer_add_char(out, step.kind);
	SCOPED(buffer) struct buffer stack = {0};
	if (step.kind == STEP_END)
		return;
	if (step_is_frame(step)) {
		add_encoded(out, model_text(model, model->stacks->functions.items[step.value].label));
	} else if (step.value == MISSING) {
		buffer_add_text(out, NULL_TEXT);
	} else if (step.kind == STEP_EVENT || column->type <= TYPE_ADDRESS) {
		buffer_printf(out, "%" PRId64, step.value);
	} else if (column->type == TYPE_STACK) {
		path_format(model, step.value, &stack);
		add_encoded(out, (struct string){stack.items, stack.count});
	} else {
		add_encoded(out, model_text(model, step.value));
	}
}

static uint32_t find_function(const struct model *model, struct string label)
{
	return idmap_get(&model->stacks->function_by_label, strings_find(&model->strings, label.text, label.length));
}

uint32_t function_by_label(const struct model *model, const char *label)
{
	SCOPED(buffer) struct buffer bytes = {0};
	uint32_t function = find_function(model, (struct string){label, strlen(label)});
	return function ? function : find_function(model, decode(label, "\\x", 0x80, &bytes));
}

static int64_t parse_value(const struct model *model, enum column_type type, const char *text)
{
	if (!strcmp(text, NULL_TEXT))
		return MISSING;
	if (type <= TYPE_ADDRESS)
		return strtoll(text, NULL, 10);
	SCOPED(buffer) struct buffer bytes = {0};
	struct string name = decode(text, "%", 0, &bytes);
	return type == TYPE_STACK ? path_find(model, name) : strings_find(&model->strings, name.text, name.length);
}

bool step_parse(const struct model *model, const struct table_decl *decl, const char *text, struct step *step_out,
                struct error *err)
{
	size_t length = strcspn(text, "=><[].#");
	*step_out = (struct step){(unsigned char)text[length]};
	if (!text[length] || (step_out->kind == STEP_EVENT) != !length)
		return fail_usage(err, "'%.100s' does not name a row", text);
	const char *rest = text + length + 1;
	if (step_out->kind == STEP_EVENT) {
		step_out->value = strtoll(rest, NULL, 10);
		return true;
	}
	SCOPED(mem) char *name = mem_checked(strndup(text, length));
	if (!column_decl_find(decl, name, &step_out->column, err))
		return false;
	enum column_type type = decl->columns[step_out->column].type;
	SCOPED(buffer) struct buffer label = {0};
	if (step_out->kind == STEP_VALUE)
		step_out->value = parse_value(model, type, rest);
	else if (type != TYPE_STACK)
		return fail_usage(err, "the column %s does not hold stacks", name);
	else if (step_out->kind != STEP_END)
		step_out->value = find_function(model, decode(rest, "%", 0, &label));
	return true;
}

size_t steps_before_frames(struct steps steps)
{
	size_t count = steps.count;
	while (count && step_is_frame(steps.items[count - 1]) &&
	       steps.items[count - 1].column == steps.items[steps.count - 1].column)
		count--;
	return count;
}

// A parent comes before its children, so one pass counts the frames that each path has matched. Past the last frame,
// the count goes on by the function that follows.
static void follow_inwards(const struct stacks *stacks, struct steps frames, uint32_t *next)
{
	bool anywhere = frames.count && frames.items[0].kind == STEP_CALLEES_OF;
	for (size_t id = 1; id < stacks->paths.count; id++) {
		const struct path *path = &stacks->paths.items[id];
		uint32_t matched = next[path->parent];
		if (matched > frames.count)
			next[id] = matched;
		else if (matched == frames.count)
			next[id] = matched + path->function;
		else if (path->function == frames.items[matched].value)
			next[id] = matched + 1;
		else
			next[id] = anywhere && !matched ? 0 : FRAME_ELSEWHERE;
	}
	for (size_t id = 0; id < stacks->paths.count; id++)
		next[id] = next[id] < frames.count || next[id] == FRAME_ELSEWHERE ? FRAME_ELSEWHERE
		                                                                  : next[id] - frames.count;
}

static uint32_t climb(const struct path *paths, uint32_t id, struct steps frames)
{
	for (size_t i = 0; i < frames.count; i++, id = paths[id].parent)
		if (!id || paths[id].function != frames.items[i].value)
			return FRAME_ELSEWHERE;
	return paths[id].function;
}

static void follow_outwards(const struct stacks *stacks, struct steps frames, uint32_t *next)
{
	const struct path *paths = stacks->paths.items;
	bool anywhere = frames.count && frames.items[0].kind == STEP_CALLERS_OF;
	for (size_t id = 0; id < stacks->paths.count; id++)
		next[id] = anywhere && id && paths[id].function != frames.items[0].value ? next[paths[id].parent]
		                                                                         : climb(paths, id, frames);
}

uint32_t *frames_follow(const struct model *model, struct steps frames, bool outwards)
{
	uint32_t *next = bulk_array(model->stacks->paths.count, sizeof(*next));
	if (frames.count)
		outwards = frames.items[0].kind == STEP_CALLER || frames.items[0].kind == STEP_CALLERS_OF;
	(outwards ? follow_outwards : follow_inwards)(model->stacks, frames, next);
	return next;
}
