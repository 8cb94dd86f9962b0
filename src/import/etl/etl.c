#include "import/etl/providers.h"
#include "import/etl/stream.h"

uint32_t etl_thread(struct etl *etl, const struct etl_record *record)
{
	return record->tid ? cast_thread(&etl->cast, record->pid, record->tid) : THREAD_IDLE;
}

uint32_t etl_stack(struct etl *etl, const struct etl_record *record)
{
	(void)etl, (void)record;
	return 0;
}

void etl_name_code(struct etl *etl, int64_t time_ns, int32_t pid, uint64_t address, uint64_t size, const char *name)
{
	(void)etl, (void)time_ns, (void)pid, (void)address, (void)size, (void)name;
}

bool etl_read(struct import *import, const struct etl_input *inputs, size_t count, struct error *err)
{
	struct etl_file *files = mem_zarray(count, sizeof(*files));
	SCOPED(etl_stream) struct etl_stream stream = {0};
	bool opened = true;
	for (size_t i = 0; i < count && opened; i++) {
		opened = etl_file_open(&files[i], inputs[i].bytes, err);
		etl_file_align(&files[i], &files[0]);
	}
	if ((opened = opened && etl_stream_open(&stream, files, count, err))) {
		struct etl etl = {import, .cast = {import->writer, &etl.backlog}};
		etl.providers = etl_providers_new(&etl);
		for (const struct etl_record *record; (record = etl_stream_next(&stream));)
			etl_providers_add(etl.providers, record);
		etl_providers_finish(etl.providers);
		backlog_write(&etl.backlog, import->writer);
		etl_providers_free(etl.providers);
		cast_cleanup(&etl.cast);
		backlog_cleanup(&etl.backlog);
	}
	for (size_t i = 0; i < count; i++)
		etl_file_cleanup(&files[i]);
	free(files);
	return opened;
}

static bool read_file(struct import *import, struct error *err)
{
	return etl_read(import, &(struct etl_input){.bytes = import->bytes}, 1, err);
}

const struct importer etl_importer = {"etl", etl_file_recognises, read_file};
