// Arbitrary events through one of xperf's actions, with one of its options that needs no value.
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
	size_t action_count = 1, option_count = 0, least = 1, most;
	while (actions[action_count])
		action_count++;
	const struct action *action = actions[size % action_count];
	struct action_request request = {action, .model = model, range, "fuzz.wtr", size % 3, size % 7 < 3, ignore};
	while (action->options && action->options[option_count].name)
		option_count++;
	const struct action_option *option = option_count ? &action->options[size / action_count % option_count] : NULL;
	if (option)
		action_option_arity(option, &least, &most);
	if (!least)
		vec_push(&request.values, (struct action_value){option});
	SCOPED(output) struct output out = {fd, .width = WIDTH_UNLIMITED};
	action->run(&request, &out, &(struct error){0});
	vec_free(&request.values);
	return 0;
}
