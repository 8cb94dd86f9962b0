// Finds the functions of one binary by name.
#pragma once

#include "symbols/names_files.h"

struct found_function {
	uint64_t address, size_bytes;
	const char *name; // as stacks show it
	bool is_resolver;
};

struct found_functions {
	VEC(struct found_function) all; // in order of address, each once
	struct arena arena;
};

// Adds those that name_matches, or whose symbol is the pattern.
void functions_find(struct names *names, const char *pattern, struct found_functions *found);
void found_functions_cleanup(struct found_functions *found);
