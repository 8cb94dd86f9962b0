// Events' fields, a line for each, as columns.
#include "base/buffer.h"
#include "query/rows.h"
#include "support/trace_text.h"
#include "support/unit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_add_text(&text, "event 1 fields=\"");
	for (size_t i = 0; i < size; i++)
		buffer_printf(&text, data[i] == '\n' ? "\"\nevent 1 fields=\"" : "\\x%02x", data[i]);
	SCOPED(model) struct model *model = model_from_text(buffer_text(&text));
	const struct table_decl *decl;
	struct error err;
	if (!table_decl_find("events", &decl, &err) || !rows_index(model, decl, &err))
		abort();
	return 0;
}
