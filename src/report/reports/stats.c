#include "report/cell.h"
#include "report/facts.h"
#include "report/report.h"
#include "report/sheet.h"

// A fact's name ends in its unit.
static enum column_type type_of(struct string name)
{
	if (name.text && !strcmp(name.text, "size"))
		return TYPE_BYTES;
	const char *suffix = name.text ? strrchr(name.text, '_') : NULL;
	if (!suffix)
		return TYPE_COUNT;
	if (!strcmp(suffix, "_ns"))
		return strstr(name.text, "start") ? TYPE_NUMBER : TYPE_DURATION;
	return !strcmp(suffix, "_bytes") ? TYPE_BYTES : !strcmp(suffix, "_pid") ? TYPE_NUMBER : TYPE_COUNT;
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	SCOPED(facts) struct facts facts = {0};
	if (!facts_load(request->model, &facts, err))
		return false;
	if (out->format != FORMAT_TEXT) {
		sheet_write(&(struct sheet){facts.rows}, out);
		return true;
	}
	SCOPED(result) struct result *result = result_create(request->model);
	result_add_column(result, "name", TYPE_TEXT);
	result_add_column(result, "value", TYPE_TEXT);
	SCOPED(buffer) struct buffer text = {0};
	for (size_t row = 0; row < facts.rows->row_count; row++) {
		struct string name = sheet_text(facts.rows, row, "name");
		text.count = 0;
		cell_add_readable(&text, request->model, sheet_value(facts.rows, row, "value"), type_of(name));
		result_add(result, value_text(name));
		result_add(result, result_keep(result, buffer_text(&text), text.count));
	}
	sheet_write(&(struct sheet){result}, out);
	return true;
}

const struct report stats_report = {.help = "facts about the recording, and what it lost", .run = run};
