// The rules of `watch`: the input as a file, and as a rule's condition.
#include "control/rules.h"
#include "record/choice.h"
#include "support/unit.h"

static void parse(const char *text, size_t size)
{
	SCOPED(watch_rules) struct watch_rules rules = {0};
	SCOPED(record_options) struct record_options options = {0};
	rules_parse("fuzz", text, size, choice_check, &rules, &options, &(struct error){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{

	SCOPED(mem) char *text = mem_printf("[rule]\nwhen = %.*s", (int)size, (const char *)data);
	// A path would name a profile to open.
	if (!memmem(data, size, "/", 1))
		parse(size ? (const char *)data : "", size);
	parse(text, strlen(text));
	return 0;
}
