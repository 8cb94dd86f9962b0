// Reads the input as a perf record, and as /proc/PID/maps. A traced program chooses the paths in both.
#include "support/unit.h"

#include "record/stacks/mappings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(mapping_queue) struct mapping_queue queue = {0};
	mapping_queue_parse(&queue, &(struct perf_ring){0}, 0, data, size);
	mapping_queue_sort(&queue);

	SCOPED(mem) char *text = mem_checked(strndup((const char *)data, size));
	struct mapping_notice notice;
	for (char *rest = text; maps_next(&rest, &notice);)
		if (notice.path < text || notice.path + strlen(notice.path) > text + size)
			abort();
	return 0;
}
