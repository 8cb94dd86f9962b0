#include "unwind/framed.h"

#include <string.h>

enum {
	MOST_CLEARED = 8,
	CALL = 0xe8,
	CALL_BYTES = 5,
	LOAD = 0x8b,
	// Position-independent code may find its own address, with a call and an addition, before it sets up its frame.
	BEFORE_FRAME_MOST_BYTES = CALL_BYTES + 6,
};

static bool has_bytes(const struct framed_code *code, size_t at, const char *bytes)
{
	return at < code->size && strlen(bytes) <= code->size - at && !memcmp(code->bytes + at, bytes, strlen(bytes));
}

static bool is_before_frame(const struct framed_code *code, size_t at)
{
	for (size_t ahead = 0; ahead <= BEFORE_FRAME_MOST_BYTES; ahead++) {
		if (!has_bytes(code, at + ahead, "\x55\x89\xe5"))
			continue;
		// The addition is a byte shorter for eax.
		size_t push = at + ahead, call = push - BEFORE_FRAME_MOST_BYTES + has_bytes(code, push - 5, "\x05");
		return !ahead || (call <= at && code->bytes[call] == CALL);
	}
	return false;
}

// Hardened code clears registers between giving up its frame and returning.
static bool is_after_frame(const struct framed_code *code, size_t at)
{
	for (int cleared = 0; cleared < MOST_CLEARED && has_bytes(code, at, "\x31"); cleared++)
		at += 2;
	return has_bytes(code, at, "\xc3");
}

bool framed_find_rule(const struct framed_code *code, uint64_t address, struct rule *rule_out)
{
	size_t at = address - code->address;
	if (at >= code->size)
		return false;
	bool loads_own_address = code->bytes[at] == LOAD && has_bytes(code, at + 2, "\x24\xc3");
	if (loads_own_address || is_before_frame(code, at) || is_after_frame(code, at))
		*rule_out = (struct rule){4, RULE_BP_UNCHANGED, RULE_FROM_SP};
	else if (has_bytes(code, at - 1, "\x55\x89\xe5"))
		*rule_out = (struct rule){8, -8, RULE_FROM_SP};
	else
		*rule_out = (struct rule){8, -8, RULE_FROM_BP};
	return true;
}
