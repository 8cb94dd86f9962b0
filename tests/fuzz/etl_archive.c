// Arbitrary bytes as an archive, and as the one member of a zip that is cut before its directory.
#include <sys/mman.h>

#include "base/buffer.h"
#include "import/importer.h"
#include "support/unit.h"

extern const struct importer etl_archive_importer;

// The member is stored as it is, and its stated size may be false.
static void add_member(struct buffer *file, struct cursor in)
{
	uint32_t size = in.left + (int8_t)cursor_u8(&(struct cursor){in.at, in.left});
	buffer_add(file, "PK\3\4\x14\0\0\0\0\0\0\0\0\0\0\0\0", 18);
	buffer_add(file, (uint32_t[]){size, size, 1}, 3 * sizeof(uint32_t));
	buffer_add_char(file, 'a');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const starts[] = {"PK\3\4", "7z\xbc\xaf\x27\x1c", "", "Microsoft C/C++ MSF 7.00"};
	struct cursor in = cursor_over(data, size);
	uint8_t way = cursor_u8(&in) % COUNT_OF(starts);
	SCOPED(buffer) struct buffer file = {0};
	if (way >= 2)
		add_member(&file, in);
	buffer_add_text(&file, starts[way]);
	buffer_add(&file, in.at, in.left);
	SCOPED(fd) int fd = memfd_create("trace", MFD_CLOEXEC);
	struct error err;
	import_run(&etl_archive_importer, cursor_over(file.items, file.count), NULL, fd, &err);
	return 0;
}
