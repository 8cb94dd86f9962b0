// Call stacks, in two forms. The file's stacks are chains of addresses. Stack columns show paths: chains of functions,
// with inlined calls expanded, kept as one prefix tree in which equal paths have equal ids.
//
// Call stacks_load first; every other function here needs it.
#pragma once

#include "base/buffer.h"
#include "base/pairmap.h"
#include "model/model.h"

// Members are ids for model_text.
struct function {
	uint32_t module, name; // the module is 0 for `[unknown]` and `[incomplete]`
	uint32_t label;        // `module!name`, with each `;` written as `\x3b`
};

// Path 0 is empty, and a parent has a lower id than its children.
struct path {
	uint32_t parent, function, depth;
};

// A function, and the line of it that is running or making the next call.
struct frame_call {
	uint32_t function, file, line;
};

// An address, as its innermost inlined call.
struct frame {
	uint64_t address;
	uint32_t binary;
	uint32_t function; // an index in `functions`; 0 if the file does not define the frame
	uint32_t file, line;
	uint32_t calls, call_count;         // its functions, the real one first, are these elements of `calls`
	uint32_t jit_names, jit_name_count; // likewise, if it is generated code that has had several names
};

struct jit_name {
	int64_t from_ns;
	uint32_t frame; // a copy of the frame with the name of that time
};

struct stack {
	uint32_t parent, frame, path;
	bool complete;
	bool renamed; // it passes through generated code whose name depends on the time
};

struct stacks {
	VEC(struct function) functions;
	VEC(struct path) paths;
	VEC(struct frame) frames; // these two are indexed by the file's ids, and then go on
	VEC(struct stack) all;
	size_t file_frame_count, file_stack_count;
	VEC(struct frame_call) calls;
	VEC(struct jit_name) jit_names; // for the frames that have several, by frame and then time
	struct idmap function_by_name, function_by_label, stack_by_step;
	struct pairmap path_by_step;
	VEC(uint32_t) chain; // scratch
};

// Reads and names every frame and stack, unless that is done. Looks for more names if the options or DEBUGINFOD_URLS
// ask for it, or the recorder did not finish.
bool stacks_load(struct model *model, struct error *err);
void stacks_free(struct stacks *stacks);

// The index in `all` of the stack that an event of that time means by the file's id; 0 if it is unknown.
uint32_t stacks_resolve(struct model *model, uint32_t file_id, int64_t time_ns);

// The same, as a path.
static inline uint32_t stacks_path(struct model *model, uint32_t file_id, int64_t time_ns)
{
	uint32_t index = stacks_resolve(model, file_id, time_ns);
	return model->stacks->all.items[index].path;
}

// The index in `all` of a stack, or of none for 0, with one more frame.
uint32_t stacks_extend(struct stacks *stacks, uint32_t parent, uint32_t frame);

static inline const struct frame *stacks_frame(const struct model *model, uint32_t file_id)
{
	return &model->stacks->frames.items[file_id < model->stacks->frames.count ? file_id : 0];
}

// Appends `module!name` as a function's label has it. The module may be NULL.
void function_add_label(struct buffer *label, const char *module, const char *name);

// The label of the innermost function of a path that is not empty.
static inline struct string path_label(const struct model *model, uint32_t path)
{
	const struct stacks *stacks = model->stacks;
	return model_known_text(model, stacks->functions.items[stacks->paths.items[path].function].label);
}

// Appends the labels from the root on, joined by `;`.
void path_format(const struct model *model, uint32_t path, struct buffer *out);

// The path that path_format would write as this text, or 0.
uint32_t path_find(const struct model *model, struct string text);
