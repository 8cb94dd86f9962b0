#include "query/discover.h"

#include "base/buffer.h"

static bool add_more(struct model *model, const struct table_decl *decl, const char *words, struct error *err)
{
	size_t before = table_decl_in(model, decl)->column_count;
	return table_discover(model, decl, words, err) && table_decl_in(model, decl)->column_count > before;
}

bool discover_columns(struct model *model, const char *table, const char *const *texts, size_t text_count,
                      struct error *failure)
{
	if (!failure->usage || !strstr(failure->text, "unknown column"))
		return false;
	SCOPED(buffer) struct buffer words = {0};
	for (size_t i = 0; i < text_count; i++)
		buffer_printf(&words, "%s ", texts[i] ? texts[i] : "");
	for (size_t i = 0; i < table_decl_count; i++) {
		const struct table_decl *decl = table_decls[i];
		// If none is named, the others let the next failure suggest one.
		if (strcasestr(table ? table : buffer_text(&words), decl->name) &&
		    (add_more(model, decl, buffer_text(&words), failure) || add_more(model, decl, NULL, failure)))
			return true;
	}
	return false;
}
