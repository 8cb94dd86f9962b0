// One value of a result, as text.
#pragma once

#include "query/result.h"
#include "report/text.h"

// Appends the value in full and without units, as CSV or JSON has it.
void cell_add_exact(struct buffer *out, const struct model *model, struct value value, enum syntax syntax);

// Appends it as a person reads it: rounded, with the unit of its type, and escaped for a terminal.
void cell_add_readable(struct buffer *out, const struct model *model, struct value value, enum column_type type);

// `part` as a percentage of `whole`, to four decimals; NULL if the whole is nothing.
struct value cell_percent(int64_t part, int64_t whole);
