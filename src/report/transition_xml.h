// What xperf's actions boot, shutdown and suspend share: XML in milliseconds, or the text of `report boot`.
#pragma once

#include "report/action.h"

// clang-format off
#define TRANSITION_OPTIONS \
	{"xml", NULL, "XML, with times in milliseconds (the default)"}, {"text", NULL, "text for people instead"}
#define INTERVAL_OPTIONS \
	{"minCPUToShow", "PERCENT", "leave out programs with less of an interval's CPU time (1)"}, \
	{"maxFilesToShow", "COUNT", "how many files to list for an interval (10)"}
// clang-format on

// `add_timing` appends the attributes of the element `timing`.
struct transition_layout {
	const char *name;
	void (*add_timing)(const struct result *phases, struct buffer *out);
};

bool transition_act(const struct action_request *request, const struct transition_layout *layout, struct output *out,
                    struct error *err);

// Appends an attribute; -1 for MISSING, as on Windows.
void transition_add_time(struct buffer *out, const char *name, int64_t time_ns);
