// The parts of a boot, a shutdown or a sleep, as `report boot` and xperf's actions show them.
#pragma once

#include "query/result.h"

// clang-format off
#define TRANSITION_PARTS(P) \
	P(phase, "Phases") P(unit, "Slowest units") P(chain, "What start-up waited for") P(step, "Slowest steps of the kernel") \
	P(initcall, "Slowest initcalls and modules") P(device, "Slowest devices") P(process, "CPU and disk by program")
// clang-format on

#define DECLARE_PART(name, title) PART_##name,
enum transition_part {
	TRANSITION_PARTS(DECLARE_PART) PART_COUNT
};

// Phases and the chain are in time order, and the rest have the largest first. Phases, units, the chain and programs
// have the columns `cpu_ns`, `disk_ns`, `read` and `written`.
bool transition_rows(struct model *model, struct range range, enum transition_part part, struct result **result_out,
                     struct error *err);

// From the start of the first phase to the start of the phase with this name; MISSING if there is none such.
int64_t transition_time_until(const struct result *phases, const char *name);

// The total time of the phases with this name, or MISSING.
int64_t transition_time_in(const struct result *phases, const char *name);
