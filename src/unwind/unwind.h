// The one unwinder: turns registers and stack bytes into return addresses.
//
// It follows .eh_frame (and .debug_frame), Go's function table, and frame pointers where code has no table. It never
// allocates, locks or calls the system, so it can run inside an allocator or a signal handler, and it trusts neither
// the tables nor the stack. It can also say which stack words and registers its answer depended on: while those hold
// the same values, the same instruction has the same callers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// DWARF's numbering for x86-64. A 32-bit thread fills the same places: eax in REG_AX, esp in REG_SP and so on.
enum unwind_register {
	REG_AX,
	REG_DX,
	REG_CX,
	REG_BX,
	REG_SI,
	REG_DI,
	REG_BP,
	REG_SP,
	REG_8, // to r15
	REG_IP = 16,
	REG_COUNT,
};

// One binary's unwind tables, in memory that its owner keeps (unwind/tables.h).
struct unwind_tables;

// The code at some address.
struct unwind_code {
	uint64_t start, end;                // the run-time range that this answer covers
	uint64_t bias;                      // run-time address minus linked address
	const struct unwind_tables *tables; // NULL for generated code, or a file that could not be read
};

enum {
	UNWIND_MOST_FRAMES = 4096,
	UNWIND_MOST_DEPENDENCIES = 256
};

// The stack of the goroutine that a thread is working for, while it is on one of its own.
struct unwind_goroutine {
	const uint8_t *stack;
	size_t stack_bytes; // 0 if there is none
	uint64_t address;   // of `stack`
	// If not 0, it stopped at this instruction with its stack pointer at `address`, and the thread went on at
	// `system_sp`.
	uint64_t ip, system_sp;
};

struct unwind_input {
	uint64_t registers[REG_COUNT];
	bool is_32_bit;
	// The bytes from the stack pointer up, at any alignment. Pages that could not be read are zeros.
	const uint8_t *stack;
	size_t stack_bytes;
	// False if nothing executable is mapped at the address.
	bool (*find_code)(void *context, uint64_t address, struct unwind_code *code_out);
	void *context;
	// How many bytes before `stack` are there too. OpenSSL's SHA-2 keeps its frame's address in the 8 below the
	// stack pointer.
	size_t red_zone_bytes;
	struct unwind_goroutine goroutine;
};

struct unwind_result {
	// Innermost first, and never empty. An interrupted instruction is exact; a caller is its return address minus
	// one.
	uint64_t frames[UNWIND_MOST_FRAMES];
	uint32_t frame_count;
	bool complete; // the last frame is the thread's entry
};

// What a walk depended on, besides the instruction pointer and the stack pointer's low 12 bits. It takes the mappings
// and the copy's length as given, so an incomplete walk might get further with more of either.
struct unwind_dependencies {
	struct unwind_slot {
		uint32_t offset; // from the stack pointer; the word has the thread's width
		bool relative;   // it was used as an address in the stack, so only its distance from the stack pointer
		                 // matters
	} slots[UNWIND_MOST_DEPENDENCIES];
	uint32_t slot_count; // in no particular order, perhaps with repeats
	bool uses_bp;        // the frame pointer register was used as an address in the stack
	bool exact;          // false if the list overflowed or the walk depended on anything else
};

// Remembers the rules of recently seen addresses, by tables and linked address. Zeroed memory of this size, aligned to
// 8, is an empty cache; zero it again after freeing tables. One thread at a time.
struct unwind_cache;
size_t unwind_cache_size(void);

// `dependencies` may be NULL.
void unwind(const struct unwind_input *input, struct unwind_cache *cache, struct unwind_result *result,
            struct unwind_dependencies *dependencies);
