#include "import/etl/providers.h"

struct etl_providers {
	struct etl *etl;
};

struct etl_providers *etl_providers_new(struct etl *etl)
{
	return mem_copy(&(struct etl_providers){etl}, sizeof(struct etl_providers));
}

void etl_providers_add(struct etl_providers *providers, const struct etl_record *record)
{
	struct etl *etl = providers->etl;
	char provider[ETL_GUID_TEXT_SIZE];
	etl_guid_format(record->guid, provider);
	BACKLOG_ADD(&etl->backlog, event, .time_ns = record->time_ns, .duration_ns = UNKNOWN_I64, .cpu = record->cpu,
	            .thread = etl_thread(etl, record), .provider = trace_writer_string(etl->import->writer, provider),
	            .stack = etl_stack(etl, record));
}

void etl_providers_finish(struct etl_providers *providers)
{
	(void)providers;
}

void etl_providers_free(struct etl_providers *providers)
{
	free(providers);
}
