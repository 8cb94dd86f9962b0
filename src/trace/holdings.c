#include "trace/holdings.h"

// 0 if it is unknown.
static uint32_t process_of(const struct roster *roster, uint32_t thread_id)
{
	const struct roster_thread *thread = roster_thread(roster, thread_id);
	return thread && roster_process(roster, thread->event.process) ? thread->event.process : 0;
}

static struct held_heap *heap_of(struct holdings *holdings, uint32_t process)
{
	vec_extend_to(&holdings->heaps, process + 1);
	return &holdings->heaps.items[process];
}

static void keep_block(struct holdings *holdings, struct idmap *blocks, struct heap_change_event block)
{
	uint32_t *number = idmap_slot(blocks, block.address);
	if (!*number)
		*number = holdings->spare.count ? holdings->spare.items[--holdings->spare.count]
		                                : holdings->blocks.count + 1;
	vec_extend_to(&holdings->blocks, *number);
	holdings->blocks.items[*number - 1] = block;
}

void holdings_note_heap(struct holdings *holdings, const struct roster *roster, const struct heap_change_event *change,
                        const char *op)
{
	uint32_t process = process_of(roster, change->thread);
	if (!process)
		return;
	struct idmap *blocks = &heap_of(holdings, process)->blocks;
	vec_extend_to(&holdings->last_freed, change->thread + 1);
	struct heap_change_event *last_freed = &holdings->last_freed.items[change->thread];
	if (change->frees) {
		uint32_t number = idmap_get(blocks, change->address);
		*last_freed = number ? holdings->blocks.items[number - 1] : (struct heap_change_event){0};
		if (number) {
			holdings->blocks.items[number - 1].frees = true;
			vec_push(&holdings->spare, number);
			idmap_remove(blocks, change->address);
		}
	} else if (!op || strcmp(op, HEAP_FAILED_REALLOC) != 0) {
		keep_block(holdings, blocks, *change);
	} else if (last_freed->thread) {
		keep_block(holdings, blocks, EXCHANGE(*last_freed, (struct heap_change_event){0}));
	}
}

void holdings_note_vm(struct holdings *holdings, const struct roster *roster, struct vm_change_event change)
{
	change.time_ns = MAX(change.time_ns, 0);
	change.duration_ns = MIN(change.duration_ns, change.time_ns);
	vm_history_add(&holdings->vm, &change, process_of(roster, change.thread));
}

void holdings_doubt(struct holdings *holdings, uint32_t process, uint64_t time_ns, uint64_t length_ns)
{
	struct held_heap *heap = heap_of(holdings, process);
	heap->doubt_ns = MAX(heap->doubt_ns, time_ns + MIN(length_ns, ~time_ns));
}

static bool lives(const struct roster *roster, uint32_t process)
{
	return process && !roster_process(roster, process)->end.process;
}

static int compare_blocks(const void *left, const void *right)
{
	const struct heap_change_event *a = left, *b = right;
	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->address, b->address);
}

void holdings_each(struct holdings *holdings, const struct roster *roster,
                   void (*visit)(void *context, enum event_id id, const void *event), void *context)
{
	vec_sort(&holdings->blocks, compare_blocks);
	VEC_FOR(block, &holdings->blocks) {
		uint32_t process = process_of(roster, block->thread);
		if (!block->frees && lives(roster, process) &&
		    (uint64_t)block->time_ns >= heap_of(holdings, 0)->doubt_ns &&
		    (uint64_t)block->time_ns >= heap_of(holdings, process)->doubt_ns)
			visit(context, EVENT_heap_change, block);
	}
	vm_history_replay(&holdings->vm);
	VEC_FOR(each, &holdings->vm.lifetimes.pieces) {
		const struct piece *piece = *each;
		if (piece->freed_by || !lives(roster, piece->extent.space))
			continue;
		struct vm_change_event change = *vm_history_change(&holdings->vm, piece->made_by);
		change.offset = vm_change_offset_at(&change, piece->extent.address);
		change.address = piece->extent.address;
		change.size = piece->extent.size;
		change.old_address = change.old_size = 0;
		change.duration_ns = UNKNOWN_I64;
		visit(context, EVENT_vm_change, &change);
	}
}

void holdings_cleanup(struct holdings *holdings)
{
	VEC_FOR(heap, &holdings->heaps)
		idmap_cleanup(&heap->blocks);
	vec_free(&holdings->heaps);
	vec_free(&holdings->blocks);
	vec_free(&holdings->spare);
	vec_free(&holdings->last_freed);
	vm_history_cleanup(&holdings->vm);
}
