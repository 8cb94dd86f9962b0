#include "trace/stack_tree.h"

void stack_tree_add_binary(struct stack_tree *tree, struct frame_set *set, enum code_kind kind, const char *name,
                           const char *path, const char *build_id)
{
	struct trace_writer *writer = tree->writer;
	set->binary = ++tree->binary_count;
	TRACE_ADD(writer, binary, .id = set->binary, .kind = kind, .name = trace_writer_string(writer, name),
	          .path = trace_writer_string(writer, path), .build_id = trace_writer_string(writer, build_id));
}

uint32_t stack_tree_frame(struct stack_tree *tree, struct frame_set *set, uint64_t address)
{
	uint32_t *id = idmap_slot(&set->ids, address);
	if (!*id) {
		*id = ++tree->frame_count;
		vec_push(&set->addresses, address);
		TRACE_ADD(tree->writer, frame, .id = *id, .binary = set->binary, .address = address);
	}
	return *id;
}

uint32_t stack_tree_push(struct stack_tree *tree, uint32_t parent, uint32_t frame)
{
	vec_extend_to(&tree->first_callees, STACK_INCOMPLETE + 1);
	struct first_callee *first = &tree->first_callees.items[parent];
	if (!first->stack)
		first->frame = frame;
	uint32_t *id =
	        first->frame == frame ? &first->stack : idmap_slot(&tree->other_callees, idmap_pair(parent, frame));
	if (*id)
		return *id;
	uint32_t stack = *id = tree->first_callees.count;
	vec_push(&tree->first_callees, (struct first_callee){0});
	TRACE_ADD(tree->writer, stack, .id = stack, .parent = parent, .frame = frame);
	return stack;
}

void frame_set_cleanup(struct frame_set *set)
{
	idmap_cleanup(&set->ids);
	vec_free(&set->addresses);
}

void stack_tree_cleanup(struct stack_tree *tree)
{
	vec_free(&tree->first_callees);
	idmap_cleanup(&tree->other_callees);
}
