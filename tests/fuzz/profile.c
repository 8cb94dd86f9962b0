// Users' profiles, and so the reader of all files of settings.
#include "record/choice.h"
#include "support/unit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(record_options) struct record_options options = {0};
	vec_push(&options.profiles, (struct profile){0});
	struct error err;
	if (!profile_parse("p", (const char *)data, size, options.profiles.items, &err) ||
	    !choice_check(&options, &err)) {
		if (strncmp(err.text, "p:", 2) != 0 || strtol(err.text + 2, NULL, 10) < 1)
			abort();
		return 0;
	}
	struct source_choice choice = choice_wanted(&options);
	if (!choice.sources || choice.stacks & ~choice.sources)
		abort();
	return 0;
}
