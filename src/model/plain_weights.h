// Folded stacks have weights, but no unit and no times. What is a duration in other traces is then just a number.
#pragma once

#include "model/table.h"

bool has_plain_weights(const struct model *model);

// The type to show values as. The model may be NULL.
static inline enum column_type shown_type(const struct model *model, enum column_type type)
{
	return type == TYPE_DURATION && model && has_plain_weights(model) ? TYPE_COUNT : type;
}
