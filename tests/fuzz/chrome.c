// Chrome trace JSON: as it comes, or with each byte above 127 standing for a word of the format.
#include "base/buffer.h"
#include "import/importer.h"
#include "support/unit.h"

extern const struct importer chrome_importer;

// clang-format off
static const char *const words[] = {
	"},{\"ts\":1,\"ph\":\"B\"", "},{\"ts\":2,\"ph\":\"E\"", "},{\"ts\":3,\"ph\":\"X\"", "},{\"ts\":4,\"ph\":\"C\"",
	"},{\"ts\":5,\"ph\":\"P\"", "},{\"ts\":6,\"ph\":\"b\"", "},{\"ts\":7,\"ph\":\"e\"", "},{\"ts\":8,\"ph\":\"I\"",
	"},{\"ph\":\"M\",\"name\":\"thread_name\"", ",\"ts\":", ",\"dur\":", ",\"pid\":", ",\"tid\":", ",\"id\":", ",\"sf\":",
	",\"parent\":", ",\"name\":\"a!b\"", ",\"s\":\"g\"", ",\"stack\":[\"a\",", ",\"args\":{\"name\":", "-2e15", "\"1\"", "]}",
	",\"args\":{\"data\":{\"startTime\":", ",\"args\":{\"data\":{\"timeDeltas\":[1,-2e15],\"cpuProfile\":{\"samples\":[1,2]",
	",\"nodes\":[{\"id\":1,\"children\":[2]},{\"id\":2,\"callFrame\":{\"functionName\":\"f\",\"lineNumber\":1}", "}]}}}",
	"}],\"stackFrames\":{\"1\":{\"name\":\"f\"", "},\"2\":{\"parent\":1", "}},\"samples\":[{\"ts\":1", "},]", "}}}",
	",\"args\":{\"a\":[NaN,-Infinity,null,true]}", ",\"args\":{\"data\":{\"startTime\":1}}",
	",\"args\":{\"data\":{\"timeDeltas\":[1,-2e15],\"cpuProfile\":{\"samples\":[1,2]}}}",
	",\"args\":{\"data\":{\"cpuProfile\":{\"nodes\":[{\"id\":1,\"parent\":2,\"children\":[2],\"callFrame\":{\"url\":\"u\"}}]}}}",
};
// clang-format on

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer) struct buffer text = {0};
	bool is_raw = size % 4 == 3;
	buffer_add_text(&text, is_raw ? "" : "{\"traceEvents\":[{\"ts\":0,\"ph\":\"i\"");
	for (size_t i = 0; i < size; i++)
		if (data[i] > 127 && !is_raw)
			buffer_add_text(&text, words[data[i] % COUNT_OF(words)]);
		else
			buffer_add(&text, &data[i], 1);
	buffer_add_text(&text, is_raw ? "" : "}");
	struct cursor bytes = cursor_over(buffer_text(&text), text.count);
	SCOPED(fd) int fd = memory_file("", 0);
	chrome_importer.recognises(bytes);
	import_run(&chrome_importer, bytes, NULL, fd, &(struct error){0});
	return 0;
}
