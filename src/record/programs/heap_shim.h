// The heap shim (sdk/heap) as a file that programs can load. The recorder carries it, so that it works the same from a
// build folder and installed, and puts it where every user can read it.
#pragma once

#include "base/error.h"
#include "base/heap_preload.h"

struct process;

// NULL unless the process has loaded it.
const struct mapping *heap_shim_mapping(const struct process *process);

// Gives an entry for LD_PRELOAD, which the caller frees. In it the loader's ${PLATFORM} leads 32-bit programs to an
// empty library, and those of musl, which the shim would stop from starting, to none. Without that it is the shim's
// path. The files stay, since programs that outlive a recording go on starting others.
bool heap_shim_publish(char **entry_out, struct error *err);
