#include "support/unit.h"

#include "symbols/pdb/undecorate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const prefixes[] = {"?",        "??",         "??$f@",  "??$f@P6A",
	                                       "??$f@$1?", "?f@?1??g@@", "??Bc@@", "??__E"};
	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		SCOPED(buffer) struct buffer symbol = {0};
		SCOPED(buffer) struct buffer name = {0};
		buffer_add_text(&symbol, prefixes[i]);
		buffer_add(&symbol, data, size);
		if (undecorate(buffer_text(&symbol), &name) != (name.count > 0))
			abort();
	}
	return 0;
}
