// Floating-point numbers as text.
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

// As few digits as read back to the same double, or the same float.
void real_add_text(struct buffer *out, double real, bool is_float);

// The double that is written as the float is: 0.1, where a cast gives 0.10000000149.
double real_of_float(float single);
