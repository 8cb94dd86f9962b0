#include "support/unit.h"

#include <yajl/yajl_tree.h>

#include "support/tracepoint_example.h"
#include "symbols/tracepoint_json.h"

static const char *function_at(void *context, uint64_t address)
{
	(void)context;
	return address % 2 ? "a\"function" : NULL;
}

static bool is_outsider(void *context, uint32_t tid)
{
	(void)context;
	return tid % 2;
}

// Any bytes give valid JSON.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct tracepoint_format format;
	struct error err;
	if (!format.id && !tracepoint_format_parse(EXAMPLE_FORMAT, strlen(EXAMPLE_FORMAT), &format, &err))
		abort();
	SCOPED(tracepoint_json) struct tracepoint_json json = {function_at, is_outsider};
	yajl_val tree = yajl_tree_parse(tracepoint_json_write(&json, &format, data, size).text, NULL, 0);
	if (!YAJL_IS_OBJECT(tree) || tree->u.object.len != format.fields.count)
		abort();
	yajl_tree_free(tree);
	return 0;
}
