// Folded stacks, in any of the encodings of text files; and the guess at what a file is that nothing reads.
#include "import/importer.h"
#include "support/unit.h"

extern const struct importer folded_importer, unread_importer;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(fd) int fd = memory_file("", 0);
	folded_importer.recognises(cursor_over(data, size));
	unread_importer.recognises(cursor_over(data, size));
	import_run(&folded_importer, cursor_over(data, size), NULL, fd, &(struct error){0});
	return 0;
}
