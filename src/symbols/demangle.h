// Turns a symbol into the name that people know a function by: C++ and Rust demangled, without a parameter list or a
// hash, and without the suffixes that compilers and linkers add.
//
// Symbols are untrusted. A zeroed demangler is ready; it stays on one thread, and should be cleaned up promptly, as it
// holds a timer.
#pragma once

#include <stdbool.h>
#include <time.h>

#include "base/arena.h"
#include "base/buffer.h"

enum {
	NAME_MOST_BYTES = 128 << 10 // longer names are cut
};

struct demangler {
	struct buffer input, output;
	timer_t timer;
	bool has_timer;
	unsigned overruns;
};

// The result lives in `arena`. A symbol that cannot be demangled stays as it is.
const char *demangle(struct demangler *demangler, const char *symbol, struct arena *arena);

void demangler_cleanup(struct demangler *demangler);

static inline bool symbol_is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

// How much of a symbol is left without a version and without the marks of a copy or a part, such as ".isra.0.cold".
size_t symbol_stem_length(const char *symbol);
