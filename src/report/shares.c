#include "report/shares.h"

#include "model/plain_weights.h"
#include "report/cell.h"
#include "report/sheet.h"

int64_t shares_total(const struct result *result, const char *column)
{
	size_t index = sheet_column(result, column);
	bool has_total = index < result->columns.count && result->columns.items[index].total.kind == VALUE_INTEGER;
	return has_total ? result->columns.items[index].total.integer : 0;
}

bool shares_run(struct model *model, const struct pivot *pivot, struct result **result_out, struct error *err)
{
	SCOPED(result) struct result *groups = NULL;
	if (!pivot_run(model, pivot, &groups, err))
		return false;
	const struct result_column *columns = groups->columns.items;
	size_t amount = 0;
	while (columns[amount].type != shown_type(model, TYPE_DURATION))
		amount++;
	int64_t whole = shares_total(groups, columns[amount].name);

	struct result *result = *result_out = result_create(model);
	for (size_t i = 0; i < groups->columns.count; i++) {
		result_add_column(result, columns[i].name, columns[i].type);
		result->columns.items[result->columns.count - 1].total = columns[i].total;
		if (i == amount)
			result_add_column(result, "percent", TYPE_PERCENT);
	}
	for (size_t row = 0; row < groups->row_count; row++) {
		for (size_t i = 0; i < groups->columns.count; i++) {
			struct value value = result_get(groups, row, i);
			result_add(result, value);
			if (i == amount)
				result_add(result, value.kind ? cell_percent(value.integer, whole) : value);
		}
	}
	result->full_row_count = groups->full_row_count;
	return true;
}
