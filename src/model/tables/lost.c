#include "base/buffer.h"
#include "model/lookups.h"
#include "model/losses.h"

enum {
	TIME,
	DURATION,
	CPU,
	COUNT,
	AFFECTS,
	REASON
};

static const struct column_decl columns[] = {
        {"time_ns", TYPE_TIME, TIME, NULL, "Start"},
        {"duration_ns", TYPE_DURATION, DURATION, NULL, "Length", .starts_at = "time_ns"},
        {"cpu", TYPE_NUMBER, CPU, NULL, "CPU whose events are missing; NULL if it may be any"},
        {"count", TYPE_COUNT, COUNT, NULL, "How many; NULL if that is unknown"},
        {"affects", TYPE_TEXT, AFFECTS, NULL, "Tables that may lack rows, separated by commas"},
        {"reason", TYPE_TEXT, REASON, NULL, "Why"},
};

static const struct preset_decl presets[] = {
        {"By reason", "reason", "sum(count), sum(duration_ns), time_ns, cpu, affects", "sum(count)"},
};

static const struct graph_decl graphs[] = {
        {"gaps", "Gaps", GRAPH_SPANS, .states = {{"lost", "duration_ns"}}, .label = "reason"},
};

#define DESCRIBE_LOSS(name, bit, tables) {LOST_##name, tables},

static uint32_t describe_affects(struct model *model, uint32_t affects)
{
	static const struct {
		uint32_t bit;
		const char *tables;
	} kinds[] = {LOSSES(DESCRIBE_LOSS)};
	SCOPED(buffer) struct buffer text = {0};
	if (affects & LOST_HEAP)
		affects &= ~LOST_HEAP_PART;
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (affects & kinds[i].bit)
			buffer_printf(&text, "%s%s", text.count ? "," : "", kinds[i].tables);
	return text.count ? model_intern(model, buffer_text(&text)) : 0;
}

static bool build_lost(struct model *model, struct table_build *build, struct error *err)
{
	SCOPED(vec) struct losses losses = {0};
	if (!losses_read(model, &losses, err))
		return false;
	struct store *stores = build->stores;
	for (unsigned store = TIME; store <= REASON; store++)
		store_init(&stores[store], STORE_WIDE, losses.count);
	VEC_FOR(loss, &losses) {
		size_t row = build->row_count++;
		store_set(&stores[TIME], row, loss->from_ns);
		store_set(&stores[DURATION], row, loss->to_ns - loss->from_ns);
		store_set(&stores[CPU], row, known_number(loss->cpu));
		store_set(&stores[COUNT], row, loss->count);
		store_set(&stores[AFFECTS], row, known_id(describe_affects(model, loss->affects)));
		store_set(&stores[REASON], row, known_id(loss->reason));
	}
	return true;
}

const struct table_decl lost_table = {
        .name = "lost",
        .title = "Lost events",
        .about = "a stretch where events were dropped, or where the file is damaged",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "duration_ns"},
        .view = {.listed = "time_ns, duration_ns, cpu, count, affects, reason",
                 .group = "reason",
                 .measures = "sum(count), sum(duration_ns)"},
        TABLE_VIEWS(presets, graphs),
        .build = build_lost,
};
