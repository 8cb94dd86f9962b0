// Arrays that may run to many megabytes. Faulting in small pages costs more than filling them, so these ask for huge
// ones.
#pragma once

#include <stddef.h>

// Gives huge pages to the first tens of megabytes that malloc hands to the main thread, which calls this. They are kept
// until the process ends, so it is for commands that soon do.
void bulk_prepare_heap(void);

// Zeroed, and otherwise like mem_zarray. Release with free() or SCOPED(mem).
__attribute__((malloc, returns_nonnull)) void *bulk_array(size_t count, size_t item_size);
