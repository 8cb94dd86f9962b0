#include "report/export/listing.h"

bool listing_open(struct model *model, const struct selection *selection, const char *const *names, size_t count,
                  struct listing *listing, struct error *err)
{
	const struct table_decl *decl;
	if (!table_find(model, selection->table, &decl, err))
		return false;
	uint64_t columns = 0;
	for (size_t i = 0; i < count; i++) {
		if (names[i] && !column_decl_find(decl, names[i], &listing->columns[i], err))
			return false;
		columns |= names[i] ? column_bit(listing->columns[i]) : 0;
	}
	return select_rows(model, decl, selection, columns, &listing->rows, err);
}
