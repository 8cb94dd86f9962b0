#include "import/etl/providers/spans.h"

#include <xxhash.h>

static unsigned edge_of(const struct etl_record *record, const struct etw_schema *schema)
{
	if (schema && schema->origin == SCHEMA_BUILT_IN)
		return schema->edge;
	return record->header == ETL_EVENT || record->header == ETL_CLASSIC ? record->opcode : 0;
}

static uint64_t mix(uint64_t a, uint64_t b)
{
	return XXH3_64bits_withSeed(&a, sizeof(a), b);
}

// The same for the starts and stops of one kind. TraceLogging has no tasks.
static uint64_t topic_of(const struct etl_record *record, const struct etw_schema *schema)
{
	bool goes_by_name = schema && (schema->origin == SCHEMA_BUILT_IN || schema->origin == SCHEMA_IN_EVENT);
	return goes_by_name ? XXH3_64bits(schema->stem, strlen(schema->stem)) : record->task;
}

// 0 if it has none, or if it is only the activity of whoever called the runtime.
static uint64_t activity_of(const struct etl_record *record, const struct etw_schema *schema)
{
	bool has_one =
	        (record->activity.low || record->activity.high) && (!schema || schema->origin != SCHEMA_BUILT_IN);
	return has_one ? mix(record->activity.low, record->activity.high) : 0;
}

static uint64_t actor_of(const struct etl_record *record, const struct etw_schema *schema)
{
	if (schema && schema->key_size)
		return XXH3_64bits_withSeed(record->payload.at, MIN(schema->key_size, record->payload.left),
		                            record->pid);
	return idmap_pair(record->pid, record->tid);
}

static void push(struct etw_spans *spans, uint64_t key, struct etw_start start)
{
	if (!spans->free)
		vec_extend_to(&spans->open, spans->free = spans->open.count + 1);
	struct open_start *open = &spans->open.items[spans->free - 1];
	uint32_t link = EXCHANGE(spans->free, open->below), *top = idmap_slot(&spans->by_key, key);
	*open = (struct open_start){start, key, EXCHANGE(*top, link)};
}

static bool pop(struct etw_spans *spans, uint64_t key, struct etw_start *start_out)
{
	uint32_t link = idmap_get(&spans->by_key, key);
	if (!link)
		return false;
	struct open_start *open = &spans->open.items[link - 1];
	if (open->below)
		*idmap_slot(&spans->by_key, key) = open->below;
	else
		idmap_remove(&spans->by_key, key);
	open->below = EXCHANGE(spans->free, link);
	*start_out = open->start;
	return true;
}

bool etw_spans_add(struct etw_spans *spans, const struct etw_provider *provider, const struct etl_record *record,
                   struct etw_start *start)
{
	const struct etw_schema *schema = start->schema;
	unsigned edge = edge_of(record, schema);
	if (edge != OPCODE_START && edge != OPCODE_STOP)
		return false;
	uint64_t activity = activity_of(record, schema);
	uint64_t scope = mix(provider->number, activity ? activity : actor_of(record, schema));
	uint64_t key = mix(scope, topic_of(record, schema));
	// The two ends of a TraceLogging activity may have different names.
	bool may_differ = activity && schema && schema->origin == SCHEMA_IN_EVENT;
	if (edge == OPCODE_START) {
		push(spans, key, *start);
		if (may_differ)
			*idmap_slot(&spans->by_activity, scope) = idmap_get(&spans->by_key, key);
		return false;
	}
	uint32_t latest = may_differ ? idmap_get(&spans->by_activity, scope) : 0;
	if (latest)
		idmap_remove(&spans->by_activity, scope);
	return pop(spans, key, start) || (latest && pop(spans, spans->open.items[latest - 1].key, start));
}

void etw_spans_cleanup(struct etw_spans *spans)
{
	vec_free(&spans->open);
	idmap_cleanup(&spans->by_key);
	idmap_cleanup(&spans->by_activity);
}
