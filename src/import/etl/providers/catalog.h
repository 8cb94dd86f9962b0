// Finds the schema of a record. In order of preference, it comes from the record itself (TraceLogging), the manifest
// that its provider logged (EventSource), our own tables, or the metadata that Windows adds when it merges a trace.
#pragma once

#include "base/error.h"
#include "import/etl/providers/schema.h"

struct etw_provider {
	struct etl_guid guid;
	const char *name; // the best so far, or NULL
	const struct layout_set *layouts;
	uint32_t number;          // that owns its schemas
	uint32_t latest_manifest; // likewise, or 0
	bool has_fact;
};

// Starts zeroed.
struct etw_catalog {
	struct etw_store store;
	VEC(struct etw_provider *) providers;
	VEC(struct etw_schema *) schemas;
	VEC(struct etw_map *) maps;
	VEC(struct etw_chunks {
		struct buffer text;
		uint32_t next;
	}) chunks;
	struct idmap provider_by_guid;
	struct idmap described, built_in, self_described; // schemas
	struct idmap map_by_name, manifest_by_hash, manifest_by_process, chunks_by_process;
	uint32_t owner_count;
};

struct etw_provider *etw_catalog_provider(struct etw_catalog *catalog, struct etl_guid guid);

// Takes in the record if it describes others. Fails if it should, but cannot be read.
bool etw_catalog_learn(struct etw_catalog *catalog, struct etw_provider *provider, const struct etl_record *record,
                       struct error *err);

// For a record with no schema of its own. Unless `is_final`, this is NULL if a later record may yet describe it better.
struct etw_schema *etw_catalog_find(struct etw_catalog *catalog, const struct etw_provider *provider,
                                    const struct etl_record *record, bool is_final);

// From the two items of a TraceLogging event. NULL if they are damaged.
struct etw_schema *etw_catalog_find_own(struct etw_catalog *catalog, const struct etw_provider *provider,
                                        struct cursor schema, struct cursor traits, uint8_t opcode);

// The name of a provider, from the traits that its events may carry; or NULL.
const char *etw_name_in_traits(struct etw_store *store, struct cursor traits);

void etw_catalog_cleanup(struct etw_catalog *catalog);

// The rest is for the readers of each kind of description.

enum {
	ETW_MANIFEST_ID = 0xfffe,
	ETW_METADATA_EVENT = 32, // opcodes
	ETW_METADATA_MAP = 33
};
#define ETW_METADATA_GUID ETL_GUID(0xbbccf6c1, 0x6cd1, 0x48c4, 0x80ff, 0x839482e37671)

// `id` is the opcode if the header is classic. A later schema replaces an earlier one.
void etw_catalog_describe(struct etw_catalog *catalog, uint32_t owner, enum etl_header header, uint16_t id,
                          uint16_t version, struct etw_schema *schema);

// Empty until it is filled.
struct etw_map *etw_catalog_map(struct etw_catalog *catalog, uint32_t owner, const char *name);

struct etw_schema *etw_read_tracelogging(struct etw_store *store, struct cursor schema, struct cursor traits,
                                         uint8_t opcode);
bool etw_read_manifest(struct etw_catalog *catalog, struct etw_provider *provider, uint32_t owner, struct cursor xml,
                       struct error *err);
bool etw_read_event_metadata(struct etw_catalog *catalog, struct cursor payload);
bool etw_read_map_metadata(struct etw_catalog *catalog, struct cursor payload);
