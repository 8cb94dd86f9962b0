// The heap shim (sdk/heap) as a file that programs can load. The recorder carries it, so that it works the same from a
// build folder and installed, and puts it where every user can read it.
#pragma once

#include "base/error.h"

#define HEAP_SHIM_NAME "libwholetrace-heap"

// The caller frees the path. The file stays, since programs that outlive a recording go on starting others.
bool heap_shim_publish(char **path_out, struct error *err);
