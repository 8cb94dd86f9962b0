#include "support/unit.h"

#include "support/edited_library.h"
#include "symbols/names.h"

#define SOURCE \
	"extern \"C\" int puts(const char *); volatile int sink; namespace a { namespace { struct B { void c(int n) { " \
	"auto d = [&] { sink = n; puts(\"\"); }; d(); } }; } void e(int n) { while (n--) B().c(n); } }"

enum {
	CODE_END = 0x800
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(image) struct image *image = NULL;
	struct error err;
	if (!image_open(edited_library(SOURCE, cursor_over(data, size)), &image, &err))
		return 0;
	image_load_tables(image);
	SCOPED(names) struct names *names = names_open(&(struct names_subject){"m", .image = image, .root_fd = -1});
	names_deepen(names, &(struct names_search){0});
	if (!size && names_detail(names) != DETAIL_LINES)
		abort();

	uint64_t addresses[CODE_END / 8];
	for (size_t i = 0; i < COUNT_OF(addresses); i++)
		addresses[i] = i * 8;
	struct frame_name frames[COUNT_OF(addresses)];
	SCOPED(arena) struct arena arena = {0};
	names_lookup(names, addresses, COUNT_OF(addresses), &arena, frames);
	for (const struct frame_name *frame = frames; frame < frames + COUNT_OF(frames); frame++)
		if (!frame->count || !*frame->locations[frame->count - 1].function)
			abort();
	return 0;
}
