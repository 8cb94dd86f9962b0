// The records of an ETW recording that have no event of their own in our traces: those of programs' providers, and
// those of the kernel that are unknown.
#pragma once

#include "import/etl/etl.h"

struct etl_providers *etl_providers_new(struct etl *etl);

// Gets them in time order.
void etl_providers_add(struct etl_providers *providers, const struct etl_record *record);

// After the last record, and before stacks are filled in.
void etl_providers_finish(struct etl_providers *providers);

void etl_providers_free(struct etl_providers *providers);
