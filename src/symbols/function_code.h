// Where a breakpoint sees a function begin, and every instruction by which it leaves, from its x86 machine code.
//
// A breakpoint in the middle of an instruction, or in data, would damage the program. So a function is refused unless
// all of it decodes, and every jump within it lands on an instruction.
#pragma once

#include "symbols/operand.h"
#include "symbols/symtab.h"

enum exit_kind {
	LEAVES_BY_RETURN,
	LEAVES_BY_JUMP,
	LEAVES_BY_BRANCH,  // if its condition holds
	LEAVES_BY_POINTER, // unless that points into the function
};

struct function_exit {
	uint64_t address;
	enum exit_kind kind;
	uint8_t condition; // of a branch: the low four bits of its opcode
	uint64_t target;   // of a jump or a branch
	struct operand pointer;
};

struct code_part {
	uint64_t start, end;
};

// Addresses are linked ones.
struct function_code {
	uint64_t entry;              // one of the first instructions, before which the stack pointer has not moved
	bool entry_is_stepped;       // the kernel cannot emulate it, so a hit takes a second trap
	bool is_reentered;           // it jumps to its own start
	VEC(struct code_part) parts; // its body, then what the compiler moved away as cold
	VEC(struct function_exit) exits;
};

// `image` has its tables loaded, and `symbols` are its own.
bool function_code_read(const struct image *image, const struct symtab *symbols, uint64_t address, uint64_t size_bytes,
                        struct function_code *code, struct error *err);
void function_code_cleanup(struct function_code *code);

bool function_code_holds(const struct function_code *code, uint64_t address);

// Whether a branch is taken, given the processor's flags.
bool branch_is_taken(uint8_t condition, uint64_t flags);

// Whether a symbol names a cold part, which is jumped to and never called.
static inline bool symbol_is_cold_part(const char *symbol)
{
	const char *mark = strstr(symbol, ".cold");
	return mark && (!mark[5] || mark[5] == '.');
}
