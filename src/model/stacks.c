#include "model/stacks.h"

#include "model/frames.h"

static uint32_t extend_path(struct stacks *stacks, uint32_t parent, uint32_t function)
{
	uint32_t *id = pairmap_slot(&stacks->path_by_step, parent, function);
	if (!*id) {
		*id = stacks->paths.count;
		vec_push(&stacks->paths, (struct path){parent, function, stacks->paths.items[parent].depth + 1});
	}
	return *id;
}

static struct stack make_stack(struct stacks *stacks, uint32_t parent, uint32_t frame_id)
{
	const struct stack *outer = &stacks->all.items[parent];
	const struct frame *frame = &stacks->frames.items[frame_id];
	struct stack stack = {parent, frame_id, outer->path, !parent || outer->complete,
	                      outer->renamed || frame->jit_name_count};
	for (uint32_t i = 0; i < frame->call_count; i++)
		stack.path = extend_path(stacks, stack.path, stacks->calls.items[frame->calls + i].function);
	return stack;
}

struct stack_reader {
	struct stacks *stacks;
	size_t id_limit, most_paths; // inlined calls multiply them
};

// Definitions come in order of their ids, so a parent that is not there yet never will be.
static void add_stack(void *context, const void *row)
{
	const struct stack_reader *reader = context;
	const struct stack_event *event = row;
	struct stacks *stacks = reader->stacks;
	if (event->id < stacks->all.count || event->id >= reader->id_limit || stacks->paths.count > reader->most_paths)
		return;
	bool rooted = !event->parent || (event->parent < stacks->all.count && stacks->all.items[event->parent].path);
	bool framed = event->frame < stacks->file_frame_count && stacks->frames.items[event->frame].function;
	vec_extend_to(&stacks->all, event->id + 1);
	stacks->all.items[event->id] =
	        make_stack(stacks, rooted ? event->parent : STACK_INCOMPLETE, framed ? event->frame : 0);
}

static bool read_stacks(struct model *model, struct error *err)
{
	struct stacks *stacks = model->stacks;
	vec_extend_to(&stacks->paths, 1);
	vec_extend_to(&stacks->all, STACK_INCOMPLETE + 1);
	stacks->all.items[STACK_INCOMPLETE].path = extend_path(stacks, 0, FUNCTION_INCOMPLETE);
	struct stack_reader reader = {stacks, trace_id_limit(model->trace, EVENT_stack), trace_most_rows(model->trace)};
	bool read = model_each(model, EVENT_stack, add_stack, &reader, err);
	stacks->file_stack_count = stacks->all.count;
	return read && (stacks->paths.count <= reader.most_paths ||
	                fail(err, "inlined calls make more frames than the limit for a file of this size"));
}

bool stacks_load(struct model *model, struct error *err)
{
	if (model->stacks)
		return true;
	model->stacks = mem_zalloc(sizeof(*model->stacks));
	if (frames_load(model, err) && read_stacks(model, err))
		return true;
	stacks_free(MOVE(model->stacks));
	return fail_while(err, "reading stacks");
}

void stacks_free(struct stacks *stacks)
{
	vec_free(&stacks->functions);
	vec_free(&stacks->paths);
	vec_free(&stacks->frames);
	vec_free(&stacks->all);
	vec_free(&stacks->calls);
	vec_free(&stacks->jit_names);
	vec_free(&stacks->chain);
	idmap_cleanup(&stacks->function_by_name);
	idmap_cleanup(&stacks->function_by_label);
	pairmap_cleanup(&stacks->path_by_step);
	idmap_cleanup(&stacks->stack_by_step);
	free(stacks);
}

uint32_t stacks_extend(struct stacks *stacks, uint32_t parent, uint32_t frame)
{
	uint32_t *id = idmap_slot(&stacks->stack_by_step, idmap_pair(parent, frame));
	if (!*id) {
		*id = stacks->all.count;
		vec_push(&stacks->all, make_stack(stacks, parent, frame));
	}
	return *id;
}

// Builds the stack again from its outermost renamed frame on, with the frames of that time.
static uint32_t resolve_renamed(struct stacks *stacks, uint32_t index, int64_t time_ns)
{
	for (; stacks->all.items[index].renamed; index = stacks->all.items[index].parent)
		vec_push(&stacks->chain, frames_resolve(stacks, stacks->all.items[index].frame, time_ns));
	while (stacks->chain.count)
		index = stacks_extend(stacks, index, stacks->chain.items[--stacks->chain.count]);
	return index;
}

uint32_t stacks_resolve(struct model *model, uint32_t file_id, int64_t time_ns)
{
	struct stacks *stacks = model->stacks;
	if (file_id >= stacks->file_stack_count)
		return 0;
	return stacks->jit_names.count ? resolve_renamed(stacks, file_id, time_ns) : file_id;
}

void path_format(const struct model *model, uint32_t path, struct buffer *out)
{
	if (!path)
		return;
	const struct path *paths = model->stacks->paths.items;
	size_t length = paths[path].depth - 1;
	for (uint32_t at = path; at; at = paths[at].parent)
		length += path_label(model, at).length;
	vec_reserve(out, length);
	out->count += length;
	char *end = out->items + out->count;
	for (uint32_t at = path; at; at = paths[at].parent) {
		struct string label = path_label(model, at);
		end = memcpy(end - label.length, label.text, label.length);
		if (paths[at].parent)
			*--end = ';';
	}
}

uint32_t path_find(const struct model *model, struct string text)
{
	const struct stacks *stacks = model->stacks;
	uint32_t path = 0;
	for (size_t at = 0; at <= text.length;) {
		const char *end = memchr(text.text + at, ';', text.length - at);
		size_t length = end ? (size_t)(end - text.text) - at : text.length - at;
		uint32_t label = strings_find(&model->strings, text.text + at, length);
		path = pairmap_get(&stacks->path_by_step, path, idmap_get(&stacks->function_by_label, label));
		if (!path)
			return 0;
		at += length + 1;
	}
	return path;
}
