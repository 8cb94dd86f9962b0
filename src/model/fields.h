// Makes columns of the members of the JSON objects that a table's column `fields` holds.
//
// A column has its field's name, with `_` for whatever a name in SQL cannot have, and `field_` before one that is
// taken. Names that differ only in case share a column. Its type is the narrowest that holds all its values.
#pragma once

#include "model/table.h"

// For a table's `discover`.
bool fields_discover(struct model *model, struct table *table, const char *words, struct error *err);
