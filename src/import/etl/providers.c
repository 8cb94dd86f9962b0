// Each record gets its row at once, so that rows stay in time order. If its schema may come later, as when a ring has
// overwritten a manifest that the rundown then repeats, its name and fields are filled in at the end.
#include "import/etl/providers.h"

#include "base/search.h"
#include "import/etl/providers/clr.h"
#include "import/etl/providers/payload.h"
#include "import/etl/providers/spans.h"
#include "trace/provider_names.h"

struct entry {
	const struct etl_record *record;
	struct etw_provider *provider;
	struct etw_schema *schema;
	struct etl_guid related;
	size_t row;
};

struct etl_providers {
	struct etl *etl;
	struct etw_catalog catalog;
	struct etw_json json;
	struct etw_spans spans;
	struct etw_clr clr;
	VEC(struct entry) late;
	VEC(struct late_span { size_t row, start_row; }) late_spans;
	struct arena late_records;
	uint32_t span_kind, activity_kind;
};

struct etl_providers *etl_providers_new(struct etl *etl)
{
	return mem_copy(&(struct etl_providers){etl, .clr = {etl}}, sizeof(struct etl_providers));
}

static size_t row_count(const struct etl_providers *providers)
{
	return providers->etl->backlog.rows[EVENT_event].count / sizeof(struct event_event);
}

static struct event_event *row_at(const struct etl_providers *providers, size_t row)
{
	return (struct event_event *)providers->etl->backlog.rows[EVENT_event].items + row;
}

static uint32_t string_id(const struct etl_providers *providers, uint32_t *id, const char *text)
{
	return *id ? *id : (*id = trace_writer_string(providers->etl->import->writer, text));
}

// WPA's files know providers by GUID, so a fact gives each one's name.
static void name_provider(struct etl_providers *providers, struct etw_provider *provider, struct etw_schema *schema)
{
	char fact[sizeof(FACT_PROVIDER) + ETL_GUID_TEXT_SIZE], *guid = stpcpy(fact, FACT_PROVIDER);
	etl_guid_format(provider->guid, guid);
	if (!provider->name)
		provider->name = schema->provider;
	const char *name = schema->provider ? schema->provider : provider->name;
	string_id(providers, &schema->provider_id, name ? name : guid);
	if (name && provider->layouts != &kernel_layouts && !EXCHANGE(provider->has_fact, true))
		trace_writer_fact(providers->etl->import->writer, fact, name);
}

static void describe(struct etl_providers *providers, const struct entry *entry)
{
	struct etw_schema *schema = entry->schema;
	if (!schema->provider_id)
		name_provider(providers, entry->provider, schema);
	struct string fields = etw_payload_decode(&providers->json, schema, entry->record, entry->related);
	struct event_event *event = row_at(providers, entry->row);
	event->provider = schema->provider_id;
	event->name = string_id(providers, &schema->name_id, schema->name);
	event->fields =
	        (struct string){arena_text(&providers->etl->backlog.texts, fields.text, fields.length), fields.length};
}

static void put_off(struct etl_providers *providers, struct entry entry)
{
	struct etl_record *copy = arena_alloc(&providers->late_records, sizeof(*copy));
	*copy = *entry.record;
	if (copy->payload.left)
		copy->payload.at = (uint8_t *)arena_text(&providers->late_records, (const char *)copy->payload.at,
		                                         copy->payload.left);
	entry.record = copy;
	vec_push(&providers->late, entry);
}

static void describe_span(struct etl_providers *providers, size_t row, struct etw_start start)
{
	struct event_event *span = row_at(providers, row), *first = row_at(providers, start.row);
	span->provider = first->provider;
	span->name = string_id(providers, &start.schema->stem_id, start.schema->stem);
	span->fields = first->fields;
}

// One that ends in another thread does not nest with those of the thread where it began.
static void add_span(struct etl_providers *providers, struct etw_start start, size_t stop_row)
{
	const struct event_event *first = row_at(providers, start.row), *last = row_at(providers, stop_row);
	uint32_t kind = first->thread == last->thread ? string_id(providers, &providers->span_kind, "span")
	                                              : string_id(providers, &providers->activity_kind, "activity");
	size_t row = row_count(providers);
	BACKLOG_ADD(&providers->etl->backlog, event, .time_ns = last->time_ns,
	            .duration_ns = MAX(last->time_ns - first->time_ns, 0), .cpu = first->cpu, .thread = first->thread,
	            .kind = kind, .stack = first->stack);
	if (start.schema)
		describe_span(providers, row, start);
	else
		vec_push(&providers->late_spans, (struct late_span){row, start.row});
}

static void read_items(struct etl_providers *providers, struct entry *entry)
{
	struct cursor items = entry->record->extended, schema = {0}, traits = {0};
	for (struct etl_item item; etl_next_item(&items, &item);) {
		if (item.type == ETL_ITEM_SCHEMA)
			schema = item.data;
		else if (item.type == ETL_ITEM_TRAITS)
			traits = item.data;
		else if (item.type == ETL_ITEM_RELATED_ACTIVITY)
			entry->related = etl_guid_read(&item.data);
	}
	if (schema.left)
		entry->schema = etw_catalog_find_own(&providers->catalog, entry->provider, schema, traits,
		                                     entry->record->opcode);
	else if (traits.left && !entry->provider->name)
		entry->provider->name = etw_name_in_traits(&providers->catalog.store, traits);
}

void etl_providers_add(struct etl_providers *providers, const struct etl_record *record)
{
	struct etl *etl = providers->etl;
	struct etl_guid guid = record->header == ETL_KERNEL ? kernel_layouts.guid : record->guid;
	struct entry entry = {record, etw_catalog_provider(&providers->catalog, guid), .row = row_count(providers)};
	const struct layout_set *layouts = entry.provider->layouts;
	bool is_clr = etw_is_clr(layouts) && record->header == ETL_EVENT;
	if (is_clr && etw_clr_take_stack(&providers->clr, layouts, record))
		return;
	if (record->extended.left)
		read_items(providers, &entry);
	struct error err;
	if (!entry.schema && !etw_catalog_learn(&providers->catalog, entry.provider, record, &err))
		import_warn(etl->import, "some events may not be decoded: %s", err.text);
	if (!entry.schema)
		entry.schema = etw_catalog_find(&providers->catalog, entry.provider, record, false);

	uint32_t stack = etl_stack(etl, record);
	BACKLOG_ADD(&etl->backlog, event, .time_ns = record->time_ns, .duration_ns = UNKNOWN_I64, .cpu = record->cpu,
	            .thread = etl_thread(etl, record), .stack = stack);
	if (entry.schema)
		describe(providers, &entry);
	else
		put_off(providers, entry);
	if (is_clr)
		etw_clr_add(&providers->clr, layouts, record, stack);
	struct etw_start start = {entry.row, entry.schema};
	if (etw_spans_add(&providers->spans, entry.provider, record, &start))
		add_span(providers, start, entry.row);
}

void etl_providers_finish(struct etl_providers *providers)
{
	VEC_FOR(entry, &providers->late) {
		entry->schema = etw_catalog_find(&providers->catalog, entry->provider, entry->record, true);
		describe(providers, entry);
	}
	const struct entry *late = providers->late.items;
	VEC_FOR(span, &providers->late_spans) {
		size_t at = COUNT_BEFORE(providers->late.count, i, late[i].row < span->start_row);
		describe_span(providers, span->row, (struct etw_start){span->start_row, late[at].schema});
	}
}

void etl_providers_free(struct etl_providers *providers)
{
	etw_catalog_cleanup(&providers->catalog);
	etw_json_cleanup(&providers->json);
	etw_spans_cleanup(&providers->spans);
	etw_clr_cleanup(&providers->clr);
	vec_free(&providers->late);
	vec_free(&providers->late_spans);
	arena_cleanup(&providers->late_records);
	free(providers);
}
