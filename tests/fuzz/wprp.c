// .wprp files: every profile becomes one that the recorder accepts, or an error with a line.
#include "control/windows/wprp.h"

#include "record/choice.h"
#include "support/unit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(wprp_file) struct wprp_file file = {0};
	struct error err;
	bool done = wprp_parse("p", data, size, &file, &err);
	for (size_t i = 0; done && i < file.profiles.count; i++) {
		SCOPED(wpr_loaded) struct wpr_loaded loaded = {0};
		struct wprp_choice choice = {i ? wprp_profile_name(file.profiles.items[i]) : NULL, size % 3, size % 2};
		done = wprp_translate(&file, choice, &loaded, &err);
		if (done && !choice_check(&(struct record_options){{&loaded.profile, 1}}, &err))
			abort();
	}
	if (!done && (strncmp(err.text, "p:", 2) != 0 || strtol(err.text + 2, NULL, 10) < 1))
		abort();
	return 0;
}
