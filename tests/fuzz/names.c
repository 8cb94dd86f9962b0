// Random bytes would never get past an ELF header, so the input is a list of edits to a small, real library.
#include "support/unit.h"

#include <stdio.h>

#include "base/cursor.h"
#include "base/file.h"
#include "symbols/names.h"

#define SOURCE \
	"extern \"C\" int puts(const char *); volatile int sink; namespace a { namespace { struct B { void c(int n) { " \
	"auto d = [&] { sink = n; puts(\"\"); }; d(); } }; } void e(int n) { while (n--) B().c(n); } }"

enum {
	CODE_END = 0x800
};

static const struct buffer *library(void)
{
	static struct buffer bytes;
	if (bytes.count)
		return &bytes;
	FILE *compiler = popen("file=$(mktemp) && echo '" SOURCE "' | g++ -xc++ - -O2 -g -shared -fPIC -nostdlib "
	                       "-Wl,-z,noseparate-code,-z,norelro -o $file && cat $file; rm -f $file",
	                       "r");
	if (!compiler || !file_read_rest(fileno(compiler), &bytes, 1 << 16) || pclose(compiler) || !bytes.count)
		abort();
	return &bytes;
}

static int edited_library(struct cursor edits)
{
	size_t size = library()->count;
	SCOPED(mem) uint8_t *bytes = mem_copy(library()->items, size);
	while (edits.left) {
		size_t at = cursor_u16(&edits) % size;
		bytes[at] = cursor_u8(&edits);
	}
	return memory_file(bytes, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(image) struct image *image = NULL;
	struct error err;
	if (!image_open(edited_library(cursor_over(data, size)), &image, &err))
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
