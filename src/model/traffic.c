#include "model/traffic.h"

static void fill_direction(struct table_build *build, enum traffic_store store, uint32_t op)
{
	build_values(build, store, STORE_SMALL, build->row_count);
	for (size_t row = 0; build_wants(build, store) && row < build->row_count; row++)
		if (store_get(&build->stores[TRAFFIC_OP], row) == op)
			store_set(&build->stores[store], row, MAX(store_get(&build->stores[TRAFFIC_SIZE], row), 0));
}

bool traffic_build(const struct event_rows *rows, struct model *model, struct table_build *build, struct error *err)
{
	if (build_wants(build, TRAFFIC_SENT) || build_wants(build, TRAFFIC_RECEIVED))
		build->wanted |= 1U << TRAFFIC_OP | 1U << TRAFFIC_SIZE;
	if (!event_rows_build(rows, model, build, err))
		return false;
	fill_direction(build, TRAFFIC_SENT, model_intern(model, "send"));
	fill_direction(build, TRAFFIC_RECEIVED, model_intern(model, "receive"));
	return true;
}
