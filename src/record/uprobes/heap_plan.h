// Which allocators the source heap probes, and in which processes: all that the shim does not stand before.
#pragma once

#include "record/uprobes/study.h"

#define HEAP_PROGRAM "heap_breakpoint"

const struct target_kind *heap_kind(const struct session *session);
