#include "unwind/go_stacks.h"

enum {
	// Under what a switch may put on the thread's stack. Deeper down, it was called on that stack and did not
	// switch.
	SWITCH_MOST_BYTES = 96,
	// In ucontext_t.
	CONTEXT_BP = 120,
	CONTEXT_SP = 160,
	CONTEXT_IP = 168
};

static void set_registers(struct frame *frame, uint64_t ip, uint64_t sp, struct value bp, bool interrupted)
{
	for (unsigned i = 0; i < REG_COUNT; i++)
		frame->registers[i].origin = ORIGIN_LOST;
	frame->registers[REG_IP] = (struct value){ip, ORIGIN_CONSTANT};
	frame->registers[REG_SP] = (struct value){sp, ORIGIN_STACK};
	frame->registers[REG_BP] = bp;
	frame->interrupted = interrupted;
	frame->skipped_others = false;
}

// Reads from the goroutine's stack from now on, if `address` is in that.
static void follow(struct frame *frame, uint64_t address, struct unwind_input *room)
{
	const struct unwind_input *input = frame->input;
	// Which goroutine it is lies outside the stack, and so does that one's stack.
	if (address - input->registers[REG_SP] >= input->stack_bytes)
		frame->dependencies->exact = false;
	if (address - input->goroutine.address >= input->goroutine.stack_bytes)
		return;
	frame->dependencies->exact = false;
	*room = (struct unwind_input){.registers[REG_SP] = input->goroutine.address,
	                              .stack = input->goroutine.stack,
	                              .stack_bytes = input->goroutine.stack_bytes,
	                              .find_code = input->find_code,
	                              .context = input->context};
	frame->input = room;
}

static bool step_over_switch(struct frame *frame, struct unwind_input *room)
{
	struct unwind_goroutine goroutine = frame->input->goroutine;
	frame->dependencies->exact = false;
	if (!goroutine.stack_bytes || !goroutine.ip ||
	    goroutine.system_sp - frame->registers[REG_SP].number >= SWITCH_MOST_BYTES)
		return false;
	follow(frame, goroutine.address, room);
	set_registers(frame, goroutine.ip, goroutine.address, (struct value){.origin = ORIGIN_LOST}, true);
	return true;
}

static bool step_to_frame_pointer(struct frame *frame, struct unwind_input *room)
{
	struct value bp = frame->registers[REG_BP];
	uint64_t ip;
	if (!frame_settle(frame, &bp, ORIGIN_STACK))
		return false;
	follow(frame, bp.number, room);
	if (!frame_read(frame, bp.number + sizeof(uint64_t), false, &ip))
		return false;
	set_registers(frame, ip, bp.number + 2 * sizeof(uint64_t), (struct value){.origin = ORIGIN_LOST}, false);
	return true;
}

static bool step_over_signal(struct frame *frame, uint64_t context, struct unwind_input *room)
{
	uint64_t bp, sp, ip;
	frame->dependencies->exact = false;
	if (!frame_peek(frame, context + CONTEXT_BP, &bp) || !frame_peek(frame, context + CONTEXT_SP, &sp) ||
	    !frame_peek(frame, context + CONTEXT_IP, &ip))
		return false;
	follow(frame, sp, room);
	set_registers(frame, ip, sp, (struct value){bp, ORIGIN_STACK}, true);
	return true;
}

bool go_stacks_step(struct frame *frame, struct rule rule, struct unwind_input *room)
{
	if (frame->word_bytes != sizeof(uint64_t))
		return false;
	if (rule.kind == RULE_GO_SWITCH)
		return step_over_switch(frame, room);
	return rule.kind == RULE_GO_BORROWS
	               ? step_to_frame_pointer(frame, room)
	               : step_over_signal(frame, frame->registers[REG_SP].number + rule.cfa_offset, room);
}
