#include "support/unit.h"

#include "base/buffer.h"
#include "base/scope.h"
#include "record/meters/meminfo.h"
#include "record/meters/perf_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_add(&text, data, size);
	struct meminfo info;
	if (meminfo_parse(buffer_text(&text), &info) && (info.total <= 0 || info.cache < 0 || info.other < 0))
		abort();
	struct perf_choice choice;
	if (perf_choice_parse(buffer_text(&text), &choice, &(struct error){0}) && (!choice.name[0] || !choice.unit))
		abort();
	return 0;
}
