// Finds global and static variables, and the numbers in them, in the untrusted DWARF of one binary.
#pragma once

#include "symbols/names_files.h"
#include "symbols/variable.h"

// Adds the numbers that text such as "stats.queues[2]->depth" stands for. The variable may have scopes before it, and
// first of all its source file: "queue.c::depth". Adds nothing if the binary has no such variable, and fails if it has
// one that cannot be read so.
bool variables_find(struct names *names, const char *expression, struct variables *found, struct error *err);

// Adds the name and type_name of each variable that name_matches.
void variables_list(struct names *names, const char *pattern, struct variables *found);
