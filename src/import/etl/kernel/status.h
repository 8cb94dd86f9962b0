// NTSTATUS, as the outcome of an operation on a file or on the registry.
#pragma once

#include "import/etl/etl.h"

// `changes` says so far whether the operation asks for a change.
void etl_set_outcome(struct etl *etl, struct file_operation_event *event, uint32_t status);
