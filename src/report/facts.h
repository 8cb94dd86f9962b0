// The `stats` table, by name.
#pragma once

#include "query/result.h"

struct facts {
	struct result *rows;
};

bool facts_load(struct model *model, struct facts *facts, struct error *err);
void facts_cleanup(struct facts *facts);

// NULL, or 0, for a fact that the trace does not have in that form.
const char *facts_text(const struct facts *facts, const char *name);
int64_t facts_integer(const struct facts *facts, const char *name);

// The number of lost events, and at least 1 if some were lost that could not be counted.
int64_t facts_lost_events(const struct model *model, const struct facts *facts);

// Whether the table `lost` has a row other than the time before a boot's recorder began, which goes without saying.
bool facts_has_gaps(const struct model *model, const struct facts *facts);

// Calls `warn` with a sentence for each way in which the trace is not all that happened.
bool facts_warn(struct model *model, void (*warn)(void *context, const char *sentence), void *context,
                struct error *err);

// The part of that which is about waits. It says nothing until the table `switches` has been read.
bool facts_warn_of_waits(struct model *model, void (*warn)(void *context, const char *sentence), void *context,
                         struct error *err);
