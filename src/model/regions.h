// The table `regions`, whose rows are not in the trace: query/regions.h finds them.
#pragma once

#include "model/table.h"

// Texts are ids for model_text, or 0.
struct region_row {
	int64_t start_ns, duration_ns; // the duration is MISSING if it never stopped
	uint32_t region, label, fields;
	uint32_t thread, stop_thread;
};

extern const struct table_decl regions_table;

// Replaces the table's rows. Reorders the array.
void regions_set_rows(struct model *model, struct region_row *rows, size_t count);
