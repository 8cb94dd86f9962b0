// Definitions of regions, as lines or XML.
#include "query/regions.h"
#include "support/unit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer) struct buffer text = {0};
	buffer_add(&text, data, size);
	// Few inputs would find their own way into a region's element.
	SCOPED(mem)
	char *wrapped = mem_printf(
	        "<a><Instrumentation><Regions><RegionRoot><Region>%s</Region></RegionRoot></Regions></Instrumentation></a>",
	        buffer_text(&text));
	SCOPED(regions) struct regions regions = {0};
	struct error err;
	regions_parse(&regions, NULL, buffer_text(&text), &err);
	regions_parse(&regions, NULL, wrapped, &err);
	VEC_FOR(region, &regions.all)
		if (!region->name)
			abort();
	return 0;
}
