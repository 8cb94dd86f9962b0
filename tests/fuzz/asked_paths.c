#include "support/unit.h"

#include "record/io/asked_paths.h"

// The input is a folder and a path, with a zero between them.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer) struct buffer input = {0}, joined = {0};
	buffer_add(&input, data, size);
	buffer_add_char(&input, '\0');
	const char *folder = buffer_text(&input), *asked = folder + strlen(folder) + 1;
	path_join(&joined, folder, asked);
	if (!joined.count || joined.count > size + 1)
		abort();
	path_is_config(buffer_text(&joined));
	path_is_config(folder);
	return 0;
}
