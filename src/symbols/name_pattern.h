// What users type for a function or variable: a name as stacks show it, with `*`, `?` and `[...]` as in the shell.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

static inline bool name_has_wildcards(const char *pattern)
{
	return strpbrk(pattern, "*?[");
}

// As in a debugger, outer scopes and template arguments may be left out: `push` and `Queue::push` both match
// `app::Queue<int>::push`. A pattern with wildcards must match from the outermost scope.
bool name_matches(const char *pattern, const char *name);

// Appends text that the symbol of any name that matches must hold, mangled or not. It may be empty.
void name_pattern_clue(const char *pattern, struct buffer *clue);
