// Finds the causes of a critical path on all cores, by walking parts of its time side by side.
#pragma once

#include "report/causes.h"

// How many parts are worth while. It does not depend on the machine, so that answers do not.
unsigned causes_part_count(const struct evidence *evidence);

// `causes` starts as `{model}`, and ends merged.
void causes_search(const struct evidence *evidence, const struct question *question, unsigned part_count,
                   struct causes *causes);
