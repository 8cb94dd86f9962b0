#include "control/provider_filter.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(mem) char *word = mem_printf(PROVIDER_PREFIX "%.*s", (int)size, size ? (const char *)data : "");
	SCOPED(buffer) struct buffer request = {0};
	// A word is one line of the request, whatever it holds.
	if (provider_filter_add(word, PROVIDER_STACKS_NEVER, &request, &(struct error){0}) &&
	    strchr(buffer_text(&request), '\n') != request.items + request.count - 1)
		abort();
	return 0;
}
