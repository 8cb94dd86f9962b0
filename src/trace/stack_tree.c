#include "trace/stack_tree.h"

uint32_t stack_tree_binary(struct stack_tree *tree, struct frame_set *set)
{
	if (set->binary || (!set->kind && !set->name))
		return set->binary;
	struct trace_writer *writer = tree->writer;
	set->binary = ++tree->binary_count;
	TRACE_ADD(writer, binary, .id = set->binary, .kind = set->kind, .name = trace_writer_string(writer, set->name),
	          .path = trace_writer_string(writer, set->path),
	          .build_id = trace_writer_string(writer, set->build_id));
	return set->binary;
}

uint32_t stack_tree_frame(struct stack_tree *tree, struct frame_set *set, uint64_t address)
{
	uint32_t *id = idmap_slot(&set->ids, address);
	if (*id)
		return *id;
	*id = ++tree->frame_count;
	vec_push(&set->addresses, address);
	TRACE_ADD(tree->writer, frame, .id = *id, .binary = stack_tree_binary(tree, set), .address = address);
	if (tree->can_be_copied) {
		vec_extend_to(&tree->frames, *id);
		vec_push(&tree->frames, (struct frame_origin){set, address});
	}
	return *id;
}

uint32_t stack_tree_push(struct stack_tree *tree, uint32_t parent, uint32_t frame)
{
	vec_extend_to(&tree->first_callees, STACK_INCOMPLETE + 1);
	uint32_t index = parent > STACK_INCOMPLETE ? parent - tree->forgotten_stacks : parent;
	bool is_forgotten = index >= tree->first_callees.count || (index <= STACK_INCOMPLETE && index != parent);
	struct first_callee *first = &tree->first_callees.items[is_forgotten ? 0 : index];
	if (!is_forgotten && !first->stack)
		first->frame = frame;
	uint32_t *id = !is_forgotten && first->frame == frame
	                       ? &first->stack
	                       : idmap_slot(&tree->other_callees, idmap_pair(parent, frame));
	if (*id)
		return *id;
	uint32_t stack = *id = tree->forgotten_stacks + tree->first_callees.count;
	vec_push(&tree->first_callees, (struct first_callee){0});
	TRACE_ADD(tree->writer, stack, .id = stack, .parent = parent, .frame = frame);
	if (tree->can_be_copied) {
		vec_extend_to(&tree->stacks, stack);
		vec_push(&tree->stacks, (struct stack_origin){parent, frame});
	}
	return stack;
}

void stack_tree_forget_stacks(struct stack_tree *tree)
{
	if (tree->first_callees.count)
		tree->forgotten_stacks += tree->first_callees.count - (STACK_INCOMPLETE + 1);
	vec_free(&tree->first_callees);
	idmap_cleanup(&tree->other_callees);
}

uint32_t stack_tree_copy(struct stack_tree *tree, struct stack_tree *old, uint32_t stack)
{
	SCOPED(vec) VEC(struct stack_origin *) path = {0};
	for (; stack > STACK_INCOMPLETE && !old->stacks.items[stack].copy; stack = old->stacks.items[stack].parent)
		vec_push(&path, &old->stacks.items[stack]);
	uint32_t copy = stack > STACK_INCOMPLETE ? old->stacks.items[stack].copy : stack;
	while (path.count) {
		struct stack_origin *origin = path.items[--path.count];
		const struct frame_origin *frame = &old->frames.items[origin->frame];
		copy = origin->copy = stack_tree_push(tree, copy, stack_tree_frame(tree, frame->set, frame->address));
	}
	return copy;
}

void frame_set_cleanup(struct frame_set *set)
{
	idmap_cleanup(&set->ids);
	vec_free(&set->addresses);
	set->named_count = 0;
}

void frame_set_reset(struct frame_set *set)
{
	frame_set_cleanup(set);
	set->binary = 0;
}

void stack_tree_cleanup(struct stack_tree *tree)
{
	stack_tree_forget_stacks(tree);
	vec_free(&tree->stacks);
	vec_free(&tree->frames);
}
