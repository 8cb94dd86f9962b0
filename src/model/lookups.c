#include "model/lookups.h"

#include "model/frames.h"

DEFINE_LOOKUP(lookup_id, known_id(cell));
DEFINE_LOOKUP(lookup_cpu, known_number((int32_t)cell - 1));

DEFINE_LOOKUP(lookup_process_name, known_id(model_process(model, cell)->name));
DEFINE_LOOKUP(lookup_process_pid, known_number(model_process(model, cell)->pid));

DEFINE_LOOKUP(lookup_thread_process, lookup_process_name(model, model_thread(model, cell)->process));
DEFINE_LOOKUP(lookup_thread_pid, lookup_process_pid(model, model_thread(model, cell)->process));
DEFINE_LOOKUP(lookup_thread_process_key, known_id(model_thread(model, cell)->process));
DEFINE_LOOKUP(lookup_thread_name, known_id(model_thread(model, cell)->name));
DEFINE_LOOKUP(lookup_thread_tid, known_number(model_thread(model, cell)->tid));

DEFINE_LOOKUP(lookup_stack, known_id(model->stacks->all.items[cell].path));

int64_t lookup_stack_complete(struct model *model, uint32_t cell)
{
	const struct stack *stack = &model->stacks->all.items[cell];
	return stack->path ? stack->complete : MISSING;
}

static const struct frame *innermost(const struct model *model, uint32_t cell)
{
	return stacks_frame(model, model->stacks->all.items[cell].frame);
}

int64_t lookup_module(struct model *model, uint32_t cell)
{
	return known_id(model->stacks->functions.items[innermost(model, cell)->function].module);
}

int64_t lookup_function(struct model *model, uint32_t cell)
{
	uint32_t function = innermost(model, cell)->function;
	return function > FUNCTION_UNKNOWN ? model->stacks->functions.items[function].name : MISSING;
}

DEFINE_LOOKUP(lookup_file, known_id(innermost(model, cell)->file));
DEFINE_LOOKUP(lookup_line, known_id(innermost(model, cell)->line));

int64_t lookup_address(struct model *model, uint32_t cell)
{
	const struct frame *frame = innermost(model, cell);
	return frame->function ? (int64_t)frame->address : MISSING;
}

int64_t lookup_in_kernel(struct model *model, uint32_t cell)
{
	const struct frame *frame = innermost(model, cell);
	if (!frame->function)
		return MISSING;
	enum code_kind kind = model_binary(model, frame->binary)->kind;
	// Unknown code keeps the address that it ran at, and the kernel has the upper half.
	return kind ? kind == CODE_KERNEL : (int64_t)frame->address < 0;
}

uint32_t count_word_codes(struct model *model, const char *const *words)
{
	uint32_t last = 0;
	for (; *words; words++) {
		uint32_t id = model_intern(model, *words);
		last = MAX(last, id);
	}
	VEC_FOR(id, &model->string_ids)
		last = MAX(last, *id);
	return last + 1;
}

bool build_stacks(struct model *model, struct table_build *build, unsigned store, size_t most_rows, struct error *err)
{
	build_values(build, store, STORE_CODES_32, most_rows);
	return !build_wants(build, store) || stacks_load(model, err);
}

void build_stacks_finish(const struct model *model, struct table_build *build, unsigned store)
{
	if (build_wants(build, store))
		build->stores[store].code_count = model->stacks->all.count;
}
