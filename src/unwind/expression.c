// DWARF expressions, as call frame information uses them: in PLT stubs, signal frames and realigned stacks.
#include <dwarf.h>

#include "unwind/frame.h"

enum {
	MOST_VALUES = 16,
	MOST_OPERATIONS = 64
};

struct machine {
	struct frame *frame;
	const struct cfi_rule *rule;
	struct cursor program; // its failing stands for every fault
	struct value values[MOST_VALUES];
	unsigned count;
};

static void push(struct machine *machine, struct value value)
{
	if (machine->count < MOST_VALUES)
		machine->values[machine->count++] = value;
	else
		cursor_fail(&machine->program);
}

static void push_constant(struct machine *machine, uint64_t number)
{
	push(machine, (struct value){frame_wrap(machine->frame, number), ORIGIN_CONSTANT});
}

static struct value pick(struct machine *machine, unsigned depth)
{
	if (depth < machine->count)
		return machine->values[machine->count - 1 - depth];
	cursor_fail(&machine->program);
	return (struct value){0, ORIGIN_CONSTANT};
}

static struct value pop(struct machine *machine)
{
	struct value value = pick(machine, 0);
	machine->count -= machine->count > 0;
	return value;
}

static struct value pop_as(struct machine *machine, enum origin use)
{
	struct value value = pop(machine);
	if (!frame_settle(machine->frame, &value, use))
		cursor_fail(&machine->program);
	return value;
}

// A term of a sum may be an address or a plain number. Either reading is sound; the likelier one matches more often.
static struct value pop_term(struct machine *machine)
{
	struct value value = pick(machine, 0);
	uint64_t word, ignored;
	bool is_number = value.origin == ORIGIN_CONSTANT ||
	                 (value.origin == ORIGIN_SLOT && frame_peek(machine->frame, value.number, &word) &&
	                  !frame_peek(machine->frame, word, &ignored));
	return pop_as(machine, is_number ? ORIGIN_CONSTANT : ORIGIN_STACK);
}

static void add(struct machine *machine, int sign)
{
	struct value right = pop_term(machine), left = pop_term(machine);
	int moves = (left.origin == ORIGIN_STACK) + sign * (right.origin == ORIGIN_STACK);
	if (moves != 0 && moves != 1)
		machine->frame->dependencies->exact = false;
	uint64_t sum = frame_wrap(machine->frame, left.number + (uint64_t)sign * right.number);
	push(machine, (struct value){sum, moves ? ORIGIN_STACK : ORIGIN_CONSTANT});
}

static void add_constant(struct machine *machine, uint64_t number)
{
	push_constant(machine, number);
	add(machine, 1);
}

static void push_register(struct machine *machine, uint64_t column)
{
	unsigned source = cfi_register(column, machine->frame->word_bytes == 4);
	push(machine, source < REG_COUNT ? machine->frame->registers[source] : (struct value){0, ORIGIN_LOST});
	add_constant(machine, cursor_sleb(&machine->program));
}

static int64_t pop_signed(struct machine *machine)
{
	uint64_t number = pop_as(machine, ORIGIN_CONSTANT).number;
	return machine->frame->word_bytes == 4 ? (int32_t)number : (int64_t)number;
}

static uint64_t calculate(struct machine *machine, uint8_t operation)
{
	int64_t right = pop_signed(machine), left = pop_signed(machine);
	switch (operation) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_mul:
		return (uint64_t)left * (uint64_t)right;
	case DW_OP_shl:
		return (uint64_t)left << (right & 63);
	case DW_OP_shr:
		return frame_wrap(machine->frame, left) >> (right & 63);
	case DW_OP_shra:
		return left >> (right & 63);
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return left < right;
	case DW_OP_le:
		return left <= right;
	case DW_OP_gt:
		return left > right;
	case DW_OP_ge:
		return left >= right;
	default:
		cursor_fail(&machine->program);
		return 0;
	}
}

static void jump(struct machine *machine, bool taken)
{
	int16_t distance = (int16_t)cursor_u16(&machine->program);
	const struct cfi_rule *rule = machine->rule;
	if (taken && !machine->program.failed)
		machine->program = cursor_at(rule->expression, rule->expression_bytes,
		                             rule->expression_bytes - machine->program.left + distance);
}

// DW_OP_const1u to DW_OP_const8s: each size, unsigned and then signed.
static uint64_t read_constant(struct cursor *program, uint8_t operation)
{
	unsigned form = operation - DW_OP_const1u, bytes = 1 << form / 2;
	uint64_t number = 0;
	cursor_read(program, &number, bytes);
	uint64_t sign = form % 2 ? 1ULL << ((8 * bytes - 1) & 63) : 0;
	return (number ^ sign) - sign;
}

static void run(struct machine *machine, uint8_t operation)
{
	struct cursor *program = &machine->program;
	switch (operation) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push_constant(machine, operation - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_const8s:
		push_constant(machine, read_constant(program, operation));
		break;
	case DW_OP_constu:
	case DW_OP_consts:
		push_constant(machine, cursor_leb128(program, operation == DW_OP_consts));
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(machine, operation - DW_OP_breg0);
		break;
	case DW_OP_bregx:
		push_register(machine, cursor_uleb(program));
		break;
	case DW_OP_deref:
		push(machine, (struct value){pop_as(machine, ORIGIN_STACK).number, ORIGIN_SLOT});
		break;
	case DW_OP_plus:
	case DW_OP_minus:
		add(machine, operation == DW_OP_plus ? 1 : -1);
		break;
	case DW_OP_plus_uconst:
		add_constant(machine, cursor_uleb(program));
		break;
	case DW_OP_dup:
	case DW_OP_over:
		push(machine, pick(machine, operation == DW_OP_over));
		break;
	case DW_OP_pick:
		push(machine, pick(machine, cursor_u8(program)));
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_swap: {
		struct value top = pop(machine), below = pop(machine);
		push(machine, top);
		push(machine, below);
		break;
	}
	case DW_OP_skip:
	case DW_OP_bra:
		jump(machine, operation == DW_OP_skip || pop_signed(machine));
		break;
	case DW_OP_nop:
		break;
	default:
		push_constant(machine, calculate(machine, operation));
	}
}

struct value frame_evaluate(struct frame *frame, const struct cfi_rule *rule, const struct value *first)
{
	struct machine machine = {frame, rule, cursor_over(rule->expression, rule->expression_bytes)};
	if (first)
		push(&machine, *first);
	for (unsigned done = 0; machine.program.left && done < MOST_OPERATIONS; done++)
		run(&machine, cursor_u8(&machine.program));
	struct value result = pop(&machine);
	return machine.program.failed || machine.program.left ? (struct value){0, ORIGIN_LOST} : result;
}
