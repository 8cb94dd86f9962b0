#include "model/plain_weights.h"

#include "trace/plain_weights.h"

struct search {
	const struct model *model;
	uint32_t name;
	bool is_found;
};

static void look_at_fact(void *context, const void *row)
{
	struct search *search = context;
	search->is_found |= model_string(search->model, ((const struct fact_event *)row)->name) == search->name;
}

bool has_plain_weights(const struct model *model)
{
	struct search search = {model, strings_find(&model->strings, FACT_PLAIN_WEIGHTS, strlen(FACT_PLAIN_WEIGHTS))};
	return search.name && model_each(model, EVENT_fact, look_at_fact, &search, &(struct error){0}) &&
	       search.is_found;
}
