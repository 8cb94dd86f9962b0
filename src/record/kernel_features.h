// What the running kernel has, by the names among its types. Searching those is far quicker than parsing the types.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct kernel_features {
	struct buffer names;       // each ends with a zero
	struct buffer tracepoints; // the same, for a quicker search
};

bool kernel_features_read(struct kernel_features *kernel, struct error *err);
void kernel_features_cleanup(struct kernel_features *kernel);

// A function, type, member or enumerator.
bool kernel_has_name(const struct kernel_features *kernel, const char *name);

// One that is built in, rather than in a module.
bool kernel_has_tracepoint(const struct kernel_features *kernel, const char *name);
