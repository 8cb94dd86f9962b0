// Windows' way to say where symbols are: parts such as FOLDER, srv*CACHE*URL and cache*FOLDER, joined by semicolons.
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

struct symbol_source {
	const char *location;
	bool is_server;
	const char *cache;      // where a server's files are kept; NULL if the user has no folder for that
	atomic_bool has_failed; // a server that is not asked again
};

// A zeroed path is empty.
struct symbol_path {
	VEC(struct symbol_source) sources; // in the order of searching; a cache comes before its server
	const char *cache;                 // of the last cache*
	struct arena arena;
};

// Whether the text is more than the name of a file. It is not if there is a file of that name.
bool is_symbol_path(const char *text);

// Calls `on_plain`, unless it is NULL, for the parts that are only a folder or file; they are sources too. Touches no
// file, and fails only if `on_plain` does or a part cannot be understood.
bool symbol_path_add(struct symbol_path *path, const char *text,
                     bool (*on_plain)(void *context, const char *part, struct error *err), void *context,
                     struct error *err);

void symbol_path_cleanup(struct symbol_path *path);
