// The lists of columns that people type.
#include "query/terms.h"
#include "support/unit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_add(&text, data, size);
	char *sort = buffer_text(&text), *show = strsep(&sort, "|");
	const struct table_decl *decl = table_decls[size % table_decl_count];
	SCOPED(vec) struct terms shown = {0};
	SCOPED(vec) struct terms sorted = {0};
	struct error err;
	if (terms_parse(decl, show, &shown, &err) && terms_parse_sort(decl, sort, &shown, &sorted, &err) &&
	    (terms_columns(&shown) | terms_columns(&sorted)) >> decl->column_count)
		abort();
	return 0;
}
