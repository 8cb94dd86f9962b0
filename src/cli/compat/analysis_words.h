// What xperf and wpaexporter share in reading a trace.
#pragma once

#include "cli/analysis.h"
#include "cli/compat/words.h"

// For -symbols: allows symbol servers, unless `cacheonly` follows, and adds the folders of _NT_SYMBOL_PATH that exist
// here.
void take_symbols(struct words *words, struct analysis *analysis);

// The range between two times, each "N[s|ms|us|ns]" or "YYYY/MM/DD:hh:mm:ss[.ffff][+UTC]", fitted to the trace.
bool range_between(struct model *model, const char *const times[2], int64_t unit_ns, struct range *range_out,
                   struct error *err);
