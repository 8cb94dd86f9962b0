// The registers of the frame that a walk has reached, and where each value came from.
//
// A saved register is only a place in the stack until something needs its value. Needing it is what makes it a
// dependency, so the many saved registers that hold plain data never become one.
#pragma once

#include <string.h>

#include "unwind/cfi.h"

enum {
	POPPED_MOST_BYTES = 256
};

enum origin {
	// Settled: the dependencies listed so far fix the value.
	ORIGIN_CONSTANT,
	ORIGIN_STACK, // but for its moving with the stack
	// Not yet looked at.
	ORIGIN_SLOT,     // `number` is the address of a stack word
	ORIGIN_REGISTER, // `number` names one of the input's registers
	// Unknown.
	ORIGIN_SKIPPED, // a cached rule did not follow it
	ORIGIN_LOST,
};

struct value {
	uint64_t number;
	enum origin origin;
};

struct frame {
	struct value registers[REG_COUNT]; // the stack and instruction pointers are always settled
	bool interrupted;                  // the instruction pointer is not a return address
	bool skipped_others;               // only those two and the frame pointer are up to date
	bool needed_skipped;               // a step failed for want of a skipped register

	const struct unwind_input *input;
	unsigned word_bytes;
	struct unwind_dependencies *dependencies;
};

static inline uint64_t frame_wrap(const struct frame *frame, uint64_t number)
{
	return frame->word_bytes == 4 ? (uint32_t)number : number;
}

// Reads a stack word without depending on it.
static inline bool frame_peek(const struct frame *frame, uint64_t address, uint64_t *word_out)
{
	const struct unwind_input *input = frame->input;
	uint64_t offset = address - input->registers[REG_SP] + input->red_zone_bytes;
	size_t size = input->red_zone_bytes + input->stack_bytes;
	if (offset >= size || size - offset < frame->word_bytes)
		return false;
	const uint8_t *bytes = input->stack - input->red_zone_bytes + offset;
	if (frame->word_bytes == 8) {
		memcpy(word_out, bytes, 8);
	} else {
		uint32_t word;
		memcpy(&word, bytes, 4);
		*word_out = word;
	}
	return true;
}

// Reads a stack word and lists it as a dependency, which one in the red zone cannot be.
static inline bool frame_read(struct frame *frame, uint64_t address, bool relative, uint64_t *word_out)
{
	if (!frame_peek(frame, address, word_out))
		return false;
	struct unwind_dependencies *list = frame->dependencies;
	uint64_t offset = address - frame->input->registers[REG_SP];
	if (list->slot_count < UNWIND_MOST_DEPENDENCIES && offset <= UINT32_MAX)
		list->slots[list->slot_count++] = (struct unwind_slot){(uint32_t)offset, relative};
	else
		list->exact = false;
	return true;
}

// Gets the number behind a value that is about to serve as ORIGIN_STACK or ORIGIN_CONSTANT. False if it is unknown.
static inline bool frame_settle(struct frame *frame, struct value *value, enum origin use)
{
	if (value->origin == ORIGIN_SLOT) {
		if (!frame_read(frame, value->number, use == ORIGIN_STACK, &value->number))
			return false;
	} else if (value->origin == ORIGIN_REGISTER) {
		if (value->number == REG_BP && use == ORIGIN_STACK)
			frame->dependencies->uses_bp = true;
		else
			frame->dependencies->exact = false;
		value->number = frame_wrap(frame, frame->input->registers[value->number]);
	} else if (value->origin >= ORIGIN_SKIPPED) {
		frame->needed_skipped |= value->origin == ORIGIN_SKIPPED;
		return false;
	} else if (value->origin != use) {
		frame->dependencies->exact = false;
	}
	value->origin = use;
	return true;
}

// Where a register is that the tables place at `address`. Compilers do not describe the pops of an epilogue, so a
// place just below the stack pointer means that the register has its value back.
static inline struct value frame_saved(const struct frame *frame, unsigned target, uint64_t address)
{
	bool popped = frame->registers[REG_SP].number - address - 1 < POPPED_MOST_BYTES;
	return popped ? frame->registers[target] : (struct value){address, ORIGIN_SLOT};
}

// Evaluates a rule's DWARF expression, with `first` on its stack unless that is NULL.
struct value frame_evaluate(struct frame *frame, const struct cfi_rule *rule, const struct value *first);

// Moves to the caller by a whole row. Its instruction pointer is left unsettled.
bool frame_step_by_row(struct frame *frame, const struct cfi_row *row, bool is_signal_frame);
