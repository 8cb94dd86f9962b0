// Arbitrary events through xperf's actions, each with one of its options that needs no value.
#include <fcntl.h>

#include "report/action.h"
#include "support/fuzz_model.h"
#include "support/unit.h"

static void ignore(const char *sentence)
{
	(void)sentence;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(model) struct model *model = fuzz_model(data, size);
	if (!model)
		return 0;
	// Ten seconds keep the reports by interval short.
	struct range range = model->options.range;
	range.to_ns = range.from_ns + MIN((uint64_t)range.to_ns - range.from_ns - 1, 10000000000ULL) + 1;
	SCOPED(fd) int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	for (const struct action *const *action = actions; *action; action++) {
		struct action_request request = {*action,  .model = model, range, "fuzz.wtr",
		                                 size % 2, size % 3,       ignore};
		size_t count = 0, least, most;
		while ((*action)->options && (*action)->options[count].name)
			count++;
		const struct action_option *option = count ? &(*action)->options[size % count] : NULL;
		if (option)
			action_option_arity(option, &least, &most);
		if (option && !least)
			vec_push(&request.values, (struct action_value){option});
		SCOPED(output) struct output out = {fd, .width = WIDTH_UNLIMITED};
		(*action)->run(&request, &out, &(struct error){0});
		vec_free(&request.values);
	}
	return 0;
}
