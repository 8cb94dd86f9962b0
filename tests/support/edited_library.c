#include "support/edited_library.h"

#include <stdio.h>

#include "base/file.h"
#include "support/unit.h"

static const struct buffer *library(const char *source)
{
	static struct buffer bytes;
	if (bytes.count)
		return &bytes;
	SCOPED(mem)
	char *command = mem_printf("file=$(mktemp) && echo '%s' | g++ -xc++ - -O2 -g -shared -fPIC -nostdlib "
	                           "-Wl,-z,noseparate-code,-z,norelro -o $file && cat $file; rm -f $file",
	                           source);
	FILE *compiler = popen(command, "r");
	if (!compiler || !file_read_rest(fileno(compiler), &bytes, 1 << 16) || pclose(compiler) || !bytes.count)
		abort();
	return &bytes;
}

int edited_library(const char *source, struct cursor edits)
{
	size_t size = library(source)->count;
	SCOPED(mem) uint8_t *bytes = mem_copy(library(source)->items, size);
	while (edits.left) {
		size_t at = cursor_u16(&edits) % size;
		bytes[at] = cursor_u8(&edits);
	}
	return memory_file(bytes, size);
}
