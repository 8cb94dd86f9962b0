#include "support/unit.h"

#include "base/vec.h"
#include "symbols/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fd) int fd = memory_file(data, size);
	SCOPED(kallsyms) struct kallsyms *kallsyms = NULL;
	struct error err;
	if (!kallsyms_load(fd, &kallsyms, &err))
		abort();
	for (uint64_t address = 1; address; address <<= 1) {
		struct kernel_symbol symbol;
		if (kallsyms_find(kallsyms, address, &symbol) &&
		    (address < symbol.module_start || address >= symbol.module_end ||
		     strlen(symbol.module) > size + strlen("kernel")))
			abort();
	}
	return 0;
}
