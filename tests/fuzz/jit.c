#include "support/unit.h"

#include "base/buffer.h"
#include "symbols/jit.h"

static void check(void *context, const struct jit_entry *entry)
{
	if (!entry->size || !*entry->name || strlen(entry->name) > *(size_t *)context)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t wanted[] = {0, 1, 0x10, 0x1000, 1ULL << 40, UINT64_MAX};
	struct jit_request request = {wanted, COUNT_OF(wanted), check, &size};
	struct error err;
	SCOPED(fd) int fd = memory_file(data, size);
	jit_read_perf_map(fd, &request, &err);
	jit_read_dump(fd, &request, &err);

	SCOPED(buffer) struct buffer dump = {0};
	buffer_add(&dump, (uint32_t[10]){0x4A695444, 1, 40}, 40);
	buffer_add(&dump, data, size);
	SCOPED(fd) int behind_header = memory_file(dump.items, dump.count);
	jit_read_dump(behind_header, &request, &err);
	return 0;
}
