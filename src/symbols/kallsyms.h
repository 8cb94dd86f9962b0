// The running kernel's function names, and which module each belongs to.
#pragma once

#include <stdint.h>

#include "base/error.h"

struct kernel_symbol {
	const char *name;
	const char *module;    // "kernel", a loadable module's name, or "bpf"
	uint64_t module_start; // the lowest address of that module's code
	uint64_t module_end;
};

struct kallsyms;

// Parses text in the form of /proc/kallsyms from `fd`. If the kernel hides addresses, no lookup succeeds.
bool kallsyms_load(int fd, struct kallsyms **kallsyms_out, struct error *err);

// The same for the running kernel.
bool kallsyms_load_running(struct kallsyms **kallsyms_out, struct error *err);

// Loads those again if `address` may lie in a module that has come since. True if so: earlier answers are then void.
bool kallsyms_refresh(struct kallsyms **kallsyms, uint64_t address);

// False for an address outside all known code. The strings belong to `kallsyms`.
bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *symbol_out);

// The lowest address of a module's code, or 0.
uint64_t kallsyms_module_start(const struct kallsyms *kallsyms, const char *module);

// Whether a function lies on the way from a tracepoint to whatever records it.
bool kernel_function_is_tracer(const char *function);

void kallsyms_free(struct kallsyms *kallsyms);
DEFINE_CLEANUP(kallsyms, kallsyms_free)
