// Finds the handler for each of the kernel's records, and counts them.
#pragma once

#include "import/etl/etl.h"

// Sets the members of `etl` that keep tasks, images, stacks and paths.
struct etl_kernel *etl_kernel_new(struct etl *etl);

// False if the record is to be kept as a generic event.
bool etl_kernel_add(struct etl_kernel *kernel, const struct etl_record *record);

// Completes the events in the backlog.
void etl_kernel_finish(struct etl_kernel *kernel);

void etl_kernel_free(struct etl_kernel *kernel);
