// What the tables file_io and config_access share. Their rows are the same events.
#pragma once

#include "model/table.h"

enum {
	FILE_COLUMN_COUNT = 25
};

extern const struct column_decl file_columns[FILE_COLUMN_COUNT];

// `only_if` is as in model/event_rows.h.
bool file_operations_build(const char *only_if, struct model *model, struct table_build *build, struct error *err);
