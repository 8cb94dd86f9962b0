#include "support/unit.h"

#include "symbols/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const prefixes[] = {"", "_Z", "_ZN", "_Z1fI", "_R", "_RIC1a"};
	SCOPED(demangler) struct demangler demangler = {0};
	SCOPED(arena) struct arena arena = {0};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		SCOPED(buffer) struct buffer symbol = {0};
		buffer_add_text(&symbol, prefixes[i]);
		buffer_add(&symbol, data, size);
		const char *name = demangle(&demangler, buffer_text(&symbol), &arena);
		if (strlen(name) > NAME_MOST_BYTES || !*name != !symbol.items[0])
			abort();
	}
	return 0;
}
