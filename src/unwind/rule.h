// What the tables say about one instruction, in a form small enough to cache.
//
// Nearly every frame is a fixed distance from the stack pointer or the frame pointer, with the return address on top.
// A rule describes such a frame, and of the saved registers it follows only the frame pointer.
#pragma once

#include "unwind/tables.h"

enum rule_kind {
	RULE_FROM_SP,
	RULE_FROM_BP,
	RULE_GENERAL,     // it takes the whole row of call frame information
	RULE_NO_TABLE,    // nothing describes this code
	RULE_AFTER_CLONE, // the same, between the system call and the place where a new thread's description starts
	RULE_FIRST,       // the thread's entry
	RULE_DEAD_END,    // the caller cannot be found
	// Where Go's runtime changes stacks, as the roles of the same names in unwind/go.h.
	RULE_GO_SWITCH,
	RULE_GO_BORROWS,
	RULE_GO_SIGNAL, // the kernel's record of the registers is at the CFA
};

enum {
	RULE_BP_UNCHANGED = 0,
	RULE_BP_LOST = 1
};

struct rule {
	int32_t cfa_offset;
	int16_t bp_offset; // from the CFA, or one of the above
	uint8_t kind;      // enum rule_kind
	bool interrupts;   // the caller did not call: it was interrupted
};

enum {
	CALL_RULE_BITS = 15,
	INTERRUPTED_RULE_BITS = 14
};

// Samples land on far more instructions than there are calls, so they get their own part, and evict no call.
struct unwind_cache {
	struct cached_rule {
		const struct unwind_tables *tables;
		uint64_t address;
		struct rule rule;
	} calls[1 << CALL_RULE_BITS], interrupted[1 << INTERRUPTED_RULE_BITS];
};

// Adds the bytes of table that it had to go through to `effort`.
struct rule rule_find(const struct unwind_tables *tables, uint64_t address, size_t *effort);

static inline struct rule rule_get(struct unwind_cache *cache, const struct unwind_tables *tables, uint64_t address,
                                   bool interrupted, size_t *effort)
{
	if (!tables)
		return (struct rule){.kind = RULE_NO_TABLE};
	uint64_t hash = (address ^ (uintptr_t)tables) * 0x9e3779b97f4a7c15ULL;
	struct cached_rule *cached = interrupted ? &cache->interrupted[hash >> (64 - INTERRUPTED_RULE_BITS)]
	                                         : &cache->calls[hash >> (64 - CALL_RULE_BITS)];
	if (__builtin_expect(cached->address != address || cached->tables != tables, 0))
		*cached = (struct cached_rule){tables, address, rule_find(tables, address, effort)};
	return cached->rule;
}
