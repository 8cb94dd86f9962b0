// The code that a live process has mapped, for tests that unwind it.
#pragma once

#include "base/vec.h"
#include "symbols/image.h"

struct mapped_code {
	struct unwind_code code;
	struct image *image; // NULL for generated code
	char *path;
};

struct process_code {
	VEC(struct mapped_code) mappings;
};

// Adds the executable mappings that are not yet known.
void process_code_update(struct process_code *process, pid_t pid, bool is_32_bit);
void process_code_cleanup(struct process_code *process);

const struct mapped_code *process_code_at(const struct process_code *process, uint64_t address);

// For `find_code` in struct unwind_input.
bool process_code_find(void *process, uint64_t address, struct unwind_code *code_out);

// Whether a walk's dependencies are enough: with the stack moved by whole pages, and every other word and register
// replaced, the result must be the same. True also if the dependencies do not claim to be exact.
bool dependencies_suffice(const struct unwind_input *input, struct unwind_cache *cache, uint64_t *seed);
