// Blocks of NAME=VALUE lines with a blank line between them, as `systemctl show` and the journal's export write them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct properties {
	const char *start, *end; // lines, each of which ends in a zero
};

// Takes the next block from `*text`, which it changes and moves on. False at the end.
bool properties_next(char **text, struct properties *block_out);

// "" if there is none.
const char *properties_text(const struct properties *block, const char *name);

// 0 unless it is a number from 0 to `most`.
int64_t properties_number(const struct properties *block, const char *name, int64_t most);
