// The heap shim (sdk/heap) as a file that programs can load. The recorder carries it, so that it works the same from a
// build folder and installed, and puts it where every user can read it.
#pragma once

#include <string.h>

#include "base/error.h"

#define HEAP_SHIM_NAME "libwholetrace-heap"

static inline bool heap_shim_is_named(const char *module)
{
	return !strncmp(module, HEAP_SHIM_NAME, strlen(HEAP_SHIM_NAME));
}

struct process;

// NULL unless the process has loaded it.
const struct mapping *heap_shim_mapping(const struct process *process);

// The caller frees the path. The file stays, since programs that outlive a recording go on starting others.
bool heap_shim_publish(char **path_out, struct error *err);
