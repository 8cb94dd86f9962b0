// Runs a function's call frame instructions.
#include <dwarf.h>

#include "unwind/cfi.h"

enum {
	MOST_REMEMBERED_ROWS = 4 // compilers nest one deep
};

struct machine {
	const struct cfi_function *function;
	struct cursor program;
	uint64_t location;
	struct cfi_row *row;
	struct cfi_row initial, remembered[MOST_REMEMBERED_ROWS];
	unsigned remembered_count;
};

static unsigned register_of(const struct machine *machine, uint64_t column)
{
	return column == machine->function->return_column ? REG_IP : cfi_register(column, machine->function->is_32_bit);
}

static void set_rule(struct machine *machine, uint64_t column, struct cfi_rule rule)
{
	unsigned target = register_of(machine, column);
	if (target < REG_COUNT)
		machine->row->registers[target] = rule;
}

static void restore_rule(struct machine *machine, uint64_t column)
{
	unsigned target = register_of(machine, column);
	if (target < REG_COUNT)
		machine->row->registers[target] = machine->initial.registers[target];
}

static int64_t read_offset(struct machine *machine, bool is_signed)
{
	return (int64_t)(cursor_leb128(&machine->program, is_signed) * (uint64_t)machine->function->data_factor);
}

static uint8_t read_source(struct machine *machine)
{
	return cfi_register(cursor_uleb(&machine->program), machine->function->is_32_bit);
}

static struct cfi_rule read_expression(struct machine *machine, enum cfi_place place)
{
	struct cursor bytes = cursor_split(&machine->program, cursor_uleb(&machine->program));
	return (struct cfi_rule){.place = place, .expression = bytes.at, .expression_bytes = bytes.left};
}

// The operands, after the register, of an instruction that gives a register its rule.
static struct cfi_rule read_rule(struct machine *machine, uint8_t operation)
{
	switch (operation) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return (struct cfi_rule){.place = CFI_AT_OFFSET,
		                         .offset = read_offset(machine, operation == DW_CFA_offset_extended_sf)};
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return (struct cfi_rule){.place = CFI_IS_OFFSET,
		                         .offset = read_offset(machine, operation == DW_CFA_val_offset_sf)};
	case DW_CFA_register:
		return (struct cfi_rule){.place = CFI_IS_REGISTER, .source = read_source(machine)};
	case DW_CFA_expression:
		return read_expression(machine, CFI_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(machine, CFI_IS_EXPRESSION);
	case DW_CFA_undefined:
		return (struct cfi_rule){.place = CFI_UNDEFINED};
	case DW_CFA_same_value:
		return (struct cfi_rule){.place = CFI_UNCHANGED};
	default:
		cursor_fail(&machine->program);
		return (struct cfi_rule){0};
	}
}

static void define_cfa(struct machine *machine, uint8_t operation)
{
	struct cfi_rule *cfa = &machine->row->cfa;
	if (operation == DW_CFA_def_cfa_expression) {
		// Hand-written code may go back to a register without restating the offset.
		int64_t offset = cfa->offset;
		*cfa = read_expression(machine, CFI_IS_EXPRESSION);
		cfa->offset = offset;
		return;
	}
	if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_sf || operation == DW_CFA_def_cfa_register) {
		cfa->place = CFI_IS_REGISTER;
		cfa->source = read_source(machine);
	}
	if (operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset)
		cfa->offset = (int64_t)cursor_uleb(&machine->program);
	else if (operation != DW_CFA_def_cfa_register)
		cfa->offset = read_offset(machine, true);
}

static void run_extended(struct machine *machine, uint8_t operation)
{
	struct cursor *program = &machine->program;
	switch (operation) {
	case DW_CFA_nop:
		break;
	case DW_CFA_advance_loc1:
		machine->location += cursor_u8(program) * machine->function->code_factor;
		break;
	case DW_CFA_advance_loc2:
		machine->location += cursor_u16(program) * machine->function->code_factor;
		break;
	case DW_CFA_advance_loc4:
		machine->location += cursor_u32(program) * machine->function->code_factor;
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
	case DW_CFA_def_cfa_expression:
		define_cfa(machine, operation);
		break;
	case DW_CFA_remember_state:
		if (machine->remembered_count == MOST_REMEMBERED_ROWS)
			cursor_fail(program);
		else
			machine->remembered[machine->remembered_count++] = *machine->row;
		break;
	case DW_CFA_restore_state:
		if (machine->remembered_count)
			*machine->row = machine->remembered[--machine->remembered_count];
		else
			cursor_fail(program);
		break;
	case DW_CFA_restore_extended:
		restore_rule(machine, cursor_uleb(program));
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb(program);
		break;
	default: {
		uint64_t column = cursor_uleb(program);
		set_rule(machine, column, read_rule(machine, operation));
	}
	}
}

static bool run(struct machine *machine, struct cursor program, uint64_t address)
{
	machine->program = program;
	while (machine->program.left && machine->location <= address) {
		uint8_t operation = cursor_u8(&machine->program);
		uint8_t operand = operation & 0x3f;
		switch (operation & 0xc0) {
		case DW_CFA_advance_loc:
			machine->location += operand * machine->function->code_factor;
			break;
		case DW_CFA_offset:
			set_rule(machine, operand, read_rule(machine, DW_CFA_offset_extended));
			break;
		case DW_CFA_restore:
			restore_rule(machine, operand);
			break;
		default:
			run_extended(machine, operation);
		}
	}
	return !machine->program.failed;
}

bool cfi_row_at(const struct cfi_function *function, uint64_t address, struct cfi_row *row_out)
{
	// Field by field, to spare clearing the remembered rows.
	struct machine machine;
	machine.function = function;
	machine.location = function->start;
	machine.row = row_out;
	machine.remembered_count = 0;
	machine.initial = *row_out = (struct cfi_row){0};
	if (!run(&machine, function->common_program, address))
		return false;
	machine.initial = *row_out;
	return run(&machine, function->program, address);
}
