// The few of the kernel's types that the probes use.
//
// libbpf fits the probes to the kernel by going through all its hundred thousand types once for each of theirs, which
// was the largest part of starting. It is given this excerpt instead.
#pragma once

#include "base/error.h"
#include "record/probe/shared.h"

struct btf;

// Writes to `fd` the kernel's types that have the name of one in `wanted`, and all that is inside them. Pointers lose
// their targets, and types their ids, so `ids_out` gets the kernel's own.
bool kernel_types_write(const struct btf *wanted, int fd, struct kernel_type_ids *ids_out, struct error *err);
