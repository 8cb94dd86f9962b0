// Finds the fields of a tracepoint that may hold what was typed, stored or sent, by their types and names.
#pragma once

#include "symbols/tracepoint_format.h"

// Sets their `is_payload`. `name` is GROUP:NAME.
void tracepoint_find_payloads(struct tracepoint_format *format, const char *name);
