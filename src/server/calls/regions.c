// Defining regions: the one call that changes the model. No other runs meanwhile.
#include "model/regions.h"
#include "query/regions.h"
#include "server/calls.h"
#include "server/json.h"

static bool read_definitions(struct call *call, struct regions *regions)
{
	const struct regions *given = call->viewer->given_regions;
	for (size_t i = 0; given && i < given->all.count; i++)
		vec_push(&regions->all, given->all.items[i]);
	struct items texts = call_array(call, call->request, "texts");
	for (size_t i = 0; i < texts.count; i++) {
		const char *text = call_text(call, texts.items[i], NULL);
		if (!call_ok(call) || !regions_parse(regions, NULL, text, call->err))
			return false;
	}
	return call_ok(call);
}

bool answer_regions(struct call *call)
{
	SCOPED(regions) struct regions regions = {0};
	if (!read_definitions(call, &regions))
		return false;
	call->viewer->region_edition++;
	call->model->frozen = false;
	bool done =
	        regions_apply(&regions, call->model, call->err) && rows_index(call->model, &regions_table, call->err);
	call->model->frozen = true;
	JSON_OBJECT(call->out, NULL)
		JSON_ARRAY(call->out, "notes")
			VEC_FOR(note, &regions.notes)
				json_add_text(call->out, NULL, *note);
	return done;
}
