// Code without tables whose rules are read from its instructions: the input as that code.
#include "support/fuzz_walk.h"
#include "support/unit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_walk(&(struct unwind_tables){.framed = {data, size, FUZZ_CODE_START}}, true, size);
	return 0;
}
