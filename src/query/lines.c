#include "query/lines.h"

#include "base/bulk.h"
#include "model/stacks.h"
#include "query/aggregate.h"

static int compare_lines(const void *left, const void *right)
{
	const struct source_line *a = left, *b = right;
	return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->line, b->line);
}

// By frame: the number, from 1, of the line of the function's innermost call in it; or 0.
static uint32_t *number_lines(const struct stacks *stacks, uint32_t function, struct source_lines *lines)
{
	uint32_t *numbers = mem_zarray(stacks->frames.count, sizeof(*numbers));
	SCOPED(idmap) struct idmap by_place = {0};
	for (uint32_t id = 0; id < stacks->frames.count; id++) {
		const struct frame *frame = &stacks->frames.items[id];
		for (uint32_t i = 0; i < frame->call_count; i++) {
			const struct frame_call *call = &stacks->calls.items[frame->calls + i];
			if (call->function != function)
				continue;
			uint32_t *number = idmap_slot(&by_place, idmap_pair(call->file, call->line));
			if (!*number) {
				vec_push(lines, (struct source_line){call->file, call->line, id});
				*number = lines->count;
			}
			numbers[id] = *number;
		}
	}
	return numbers;
}

// By stack: twice the number of its line, and one more if the function is its innermost.
static uint32_t *number_stacks(const struct stacks *stacks, uint32_t function, struct source_lines *lines)
{
	SCOPED(mem) uint32_t *numbers = number_lines(stacks, function, lines);
	uint32_t *slots = bulk_array(stacks->all.count, sizeof(*slots));
	for (size_t id = STACK_INCOMPLETE + 1; id < stacks->all.count; id++) {
		const struct stack *stack = &stacks->all.items[id];
		if (stack->path && numbers[stack->frame])
			slots[id] =
			        2 * numbers[stack->frame] + (stacks->frames.items[stack->frame].function == function);
		else
			slots[id] = slots[stack->parent] & ~1U;
	}
	return slots;
}

void source_lines_find(const struct rows *rows, unsigned stack, int weight, uint32_t function,
                       struct source_lines *lines)
{
	uint32_t *slots = number_stacks(rows->model->stacks, function, lines);
	SCOPED(grouping)
	struct grouping grouping = {rows, 2 * lines->count + 2, {{rows->table->columns[stack].store, slots}}, 1};
	struct aggregate sum = {weight < 0 ? AGGREGATE_ROWS : AGGREGATE_SUM, MAX(weight, 0)};
	SCOPED(summary) struct summary *summary = summary_create(&grouping, &sum, 1);
	size_t kept = 0;
	for (size_t i = 0; i < lines->count; i++) {
		struct source_line line = lines->items[i];
		uint32_t outer = 2 * (i + 1), innermost = outer + 1;
		line.count = summary_rows(summary, outer) + summary_rows(summary, innermost);
		line.self = MAX(summary_raw(summary, &sum, innermost), 0);
		line.total = add_saturating(line.self, MAX(summary_raw(summary, &sum, outer), 0));
		if (line.count)
			lines->items[kept++] = line;
	}
	lines->count = kept;
	vec_sort(lines, compare_lines);
}
