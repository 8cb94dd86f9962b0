// DWARF call frame information: finding a function's description, and running it up to an instruction.
#pragma once

#include "base/cursor.h"
#include "unwind/tables.h"

// A frame description entry, together with the common entry that it refers to.
struct cfi_function {
	uint64_t start, end;
	struct cursor common_program, program;
	uint64_t code_factor;
	int64_t data_factor;
	uint64_t return_column;
	uint8_t address_encoding;
	bool has_augmentation, is_signal_frame, is_32_bit;
};

// Where a register of the caller is. The CFA is the stack pointer's value before the call.
enum cfi_place {
	CFI_UNCHANGED,
	CFI_UNDEFINED,
	CFI_AT_OFFSET,     // in memory at CFA + offset
	CFI_IS_OFFSET,     // CFA + offset itself
	CFI_IS_REGISTER,   // register `source` + offset
	CFI_AT_EXPRESSION, // in memory at what the expression yields
	CFI_IS_EXPRESSION,
};

struct cfi_rule {
	int64_t offset;
	const uint8_t *expression;
	uint32_t expression_bytes;
	uint8_t place;  // enum cfi_place
	uint8_t source; // REG_COUNT for a register that is not followed
};

// The rules at one instruction. REG_IP's gives the return address.
struct cfi_row {
	struct cfi_rule cfa, registers[REG_COUNT];
};

// Searches .eh_frame, then .debug_frame.
bool cfi_find(const struct unwind_tables *tables, uint64_t address, struct cfi_function *function_out);

// The first function of .eh_frame that starts after the address.
bool cfi_find_next(const struct unwind_tables *tables, uint64_t address, struct cfi_function *function_out);

bool cfi_row_at(const struct cfi_function *function, uint64_t address, struct cfi_row *row_out);

// Our number for one of DWARF's registers, or REG_COUNT.
static inline unsigned cfi_register(uint64_t column, bool is_32_bit)
{
	static const uint8_t of_i386[] = {REG_AX, REG_CX, REG_DX, REG_BX, REG_SP, REG_BP, REG_SI, REG_DI, REG_IP};
	if (is_32_bit)
		return column < sizeof(of_i386) ? of_i386[column] : REG_COUNT;
	return column < REG_COUNT ? column : REG_COUNT;
}
