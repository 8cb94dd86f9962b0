#include "import/etl/providers/catalog.h"

#include <xxhash.h>

#include "base/xml.h"
#include "import/etl/providers/layouts.h"

enum {
	MANIFEST_FORMAT_XML = 1,
	MANIFEST_MAGIC = 0x5b
};

struct etw_provider *etw_catalog_provider(struct etw_catalog *catalog, struct etl_guid guid)
{
	uint32_t *link = idmap_slot(&catalog->provider_by_guid, idmap_hash(guid.low) ^ guid.high);
	if (*link)
		return catalog->providers.items[*link - 1];
	struct etw_provider *provider = arena_alloc(&catalog->store.arena, sizeof(*provider));
	const struct layout_set *layouts = layouts_of(guid);
	*provider = (struct etw_provider){guid, layouts ? layouts->name : NULL, layouts, ++catalog->owner_count};
	vec_push(&catalog->providers, provider);
	*link = catalog->providers.count;
	return provider;
}

static uint64_t schema_key(uint32_t owner, enum etl_header header, uint16_t id, uint16_t version)
{
	return idmap_pair(owner << 2 | header, (uint32_t)id << 16 | version);
}

static struct etw_schema *get_schema(const struct etw_catalog *catalog, const struct idmap *map, uint64_t key)
{
	uint32_t link = idmap_get(map, key);
	return link ? catalog->schemas.items[link - 1] : NULL;
}

static struct etw_schema *put_schema(struct etw_catalog *catalog, struct idmap *map, uint64_t key,
                                     struct etw_schema *schema)
{
	vec_push(&catalog->schemas, schema);
	*idmap_slot(map, key) = catalog->schemas.count;
	return schema;
}

void etw_catalog_describe(struct etw_catalog *catalog, uint32_t owner, enum etl_header header, uint16_t id,
                          uint16_t version, struct etw_schema *schema)
{
	put_schema(catalog, &catalog->described, schema_key(owner, header, id, version), schema);
}

struct etw_map *etw_catalog_map(struct etw_catalog *catalog, uint32_t owner, const char *name)
{
	uint32_t *link = idmap_slot(&catalog->map_by_name, XXH3_64bits_withSeed(name, strlen(name), owner));
	if (!*link) {
		vec_push(&catalog->maps, arena_alloc(&catalog->store.arena, sizeof(struct etw_map)));
		*link = catalog->maps.count;
	}
	return catalog->maps.items[*link - 1];
}

// Processes may have different versions of one provider, and most log the same manifest several times.
static bool learn_manifest(struct etw_catalog *catalog, struct etw_provider *provider, uint64_t process,
                           struct cursor xml, struct error *err)
{
	uint32_t *owner =
	        idmap_slot(&catalog->manifest_by_hash, XXH3_64bits_withSeed(xml.at, xml.left, provider->number));
	bool is_known = *owner;
	if (!is_known)
		*owner = ++catalog->owner_count;
	*idmap_slot(&catalog->manifest_by_process, process) = provider->latest_manifest = *owner;
	return is_known || etw_read_manifest(catalog, provider, *owner, xml, err);
}

// A ring may have lost the first chunks, and then the others are of no use.
static bool learn_chunk(struct etw_catalog *catalog, struct etw_provider *provider, const struct etl_record *record,
                        struct error *err)
{
	struct cursor rest = record->payload;
	uint32_t head = cursor_u32(&rest);
	uint16_t count = cursor_u16(&rest), index = cursor_u16(&rest);
	if (rest.failed || (uint8_t)head != MANIFEST_FORMAT_XML || head >> 24 != MANIFEST_MAGIC)
		return true;
	uint64_t process = idmap_pair(provider->number, (uint32_t)record->pid);
	uint32_t *link = idmap_slot(&catalog->chunks_by_process, process);
	if (!*link)
		vec_extend_to(&catalog->chunks, *link = catalog->chunks.count + 1);
	struct etw_chunks *chunks = &catalog->chunks.items[*link - 1];
	if (!index)
		chunks->text.count = chunks->next = 0;
	if (index != chunks->next || chunks->text.count > XML_MOST_BYTES)
		return true;
	buffer_add(&chunks->text, rest.at, rest.left);
	if (++chunks->next != count)
		return true;
	SCOPED(buffer) struct buffer text = EXCHANGE(*chunks, (struct etw_chunks){0}).text;
	const char *xml = buffer_text(&text);
	return learn_manifest(catalog, provider, process, cursor_over(xml, strlen(xml)), err);
}

bool etw_catalog_learn(struct etw_catalog *catalog, struct etw_provider *provider, const struct etl_record *record,
                       struct error *err)
{
	if (record->header == ETL_EVENT && record->id == ETW_MANIFEST_ID)
		return learn_chunk(catalog, provider, record, err);
	if (record->header != ETL_CLASSIC || !etl_guid_equals(record->guid, (struct etl_guid)ETW_METADATA_GUID))
		return true;
	if ((record->opcode == ETW_METADATA_EVENT && !etw_read_event_metadata(catalog, record->payload)) ||
	    (record->opcode == ETW_METADATA_MAP && !etw_read_map_metadata(catalog, record->payload)))
		return fail(err, "some merged metadata is damaged");
	return true;
}

static uint16_t id_of(const struct etl_record *record)
{
	return record->header == ETL_EVENT || record->header == ETL_MESSAGE ? record->id
	                                                                    : record->group << 8 | record->opcode;
}

struct etw_schema *etw_catalog_find(struct etw_catalog *catalog, const struct etw_provider *provider,
                                    const struct etl_record *record, bool is_final)
{
	uint16_t id = id_of(record);
	struct etw_schema *schema;
	if (provider->latest_manifest) {
		uint32_t own =
		        idmap_get(&catalog->manifest_by_process, idmap_pair(provider->number, (uint32_t)record->pid));
		if (!own && !is_final)
			return NULL;
		uint64_t key = schema_key(own ? own : provider->latest_manifest, record->header, id, record->version);
		if ((schema = get_schema(catalog, &catalog->described, key)))
			return schema;
	}
	if (record->flags & ETL_FLAG_STRING_ONLY)
		id = LAYOUT_STRING_ONLY;
	uint64_t key = schema_key(provider->number, record->header, id, record->version);
	if (!(schema = get_schema(catalog, &catalog->built_in, key)))
		schema = put_schema(catalog, &catalog->built_in, key,
		                    layouts_schema(&catalog->store, provider->layouts, record, id));
	if (schema->origin != SCHEMA_UNKNOWN || record->header == ETL_KERNEL || record->header == ETL_MESSAGE)
		return schema;
	struct etw_schema *described = get_schema(catalog, &catalog->described, key);
	return described ? described : is_final ? schema : NULL;
}

struct etw_schema *etw_catalog_find_own(struct etw_catalog *catalog, const struct etw_provider *provider,
                                        struct cursor schema, struct cursor traits, uint8_t opcode)
{
	uint64_t key = XXH3_64bits(schema.at, schema.left) ^ idmap_hash(idmap_pair(provider->number, opcode));
	uint32_t link = idmap_get(&catalog->self_described, key);
	return link ? catalog->schemas.items[link - 1]
	            : put_schema(catalog, &catalog->self_described, key,
	                         etw_read_tracelogging(&catalog->store, schema, traits, opcode));
}

void etw_catalog_cleanup(struct etw_catalog *catalog)
{
	etw_store_cleanup(&catalog->store);
	vec_free(&catalog->providers);
	vec_free(&catalog->schemas);
	vec_free(&catalog->maps);
	VEC_FOR(chunks, &catalog->chunks)
		buffer_cleanup(&chunks->text);
	vec_free(&catalog->chunks);
	struct idmap *maps[] = {&catalog->provider_by_guid,  &catalog->described,          &catalog->built_in,
	                        &catalog->self_described,    &catalog->map_by_name,        &catalog->manifest_by_hash,
	                        &catalog->chunks_by_process, &catalog->manifest_by_process};
	for (size_t i = 0; i < COUNT_OF(maps); i++)
		idmap_cleanup(maps[i]);
}
