// What the recorder page's root helper is sent. The first byte is the verb; the rest is a list of changes to a sound
// request, each a position and a byte.
#include "cli/view_helper.h"
#include "support/unit.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	struct helper_request request = {data[0] % 8, "cpu", "cpu", "light", "ring", "64M", "4k", "1M", "10,20"};
	for (size_t at = 1; at + 3 <= size; at += 3)
		((uint8_t *)&request)[(data[at] << 8 | data[at + 1]) % (offsetof(struct helper_request, note) + 1)] =
		        data[at + 2];
	SCOPED(record_options) struct record_options options = {0};
	bool sound = view_helper_check(&request, &options, &(struct error){0});
	if (size < 4 && sound != (request.verb <= HELPER_CANCEL))
		abort();
	if (sound && request.verb != HELPER_STATUS && strchr(request.name, '/'))
		abort();
	VEC_FOR(profile, &options.profiles)
		if (strpbrk(profile->name, "./"))
			abort();
	return 0;
}
