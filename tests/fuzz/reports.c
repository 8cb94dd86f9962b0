// Arbitrary events through every report and format; and the same bytes as a range and as filters.
#include <fcntl.h>

#include "report/filter.h"
#include "support/fuzz_model.h"
#include "support/unit.h"

static const struct view {
	const char *report;
	enum report_option option;
	const char *value;
} views[] = {
        {"summary"},
        {"stats"},
        {"processes"},
        {"processes", OPTION_TREE, ""},
        {"cpu"},
        {"cpu", OPTION_BY, "line"},
        {"cpu", OPTION_TREE, ""},
        {"cpu", OPTION_INVERTED, ""},
        {"cpu", OPTION_FUNCTION, "[unknown]"},
        {"waits"},
        {"waits", OPTION_BY, "waker"},
        {"flame"},
        {"flame", OPTION_WAITS, ""},
        {"flame", OPTION_FOLDED, ""},
        {"flame", OPTION_OF, "heap"},
        {"heap"},
        {"vm", OPTION_BY, "peak"},
        {"spans"},
        {"spans", OPTION_TREE, ""},
        {"frames"},
        {"dump"},
};

static void write_view(struct model *model, const struct view *view, enum format format)
{
	struct request request = {model, model->options.range, "fuzz.wtr"};
	request.options[view->option] = view->value;
	SCOPED(fd) int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	SCOPED(output) struct output out = {fd, format, 60, true};
	const struct report *report;
	struct error err;
	if (!report_prepare(view->report, &request, format, &report, &err))
		abort();
	report_run(report, &request, &out, &err);
}

static void parse_as_options(struct model *model, const char *text)
{
	struct range range;
	struct error err;
	if (range_parse(text, &range, &err) && (range.from_ns < 0 || range.from_ns >= range.to_ns))
		abort();
	for (enum report_option option = OPTION_PID; option <= OPTION_PROCESS; option++) {
		struct request request = {model};
		request.options[option] = text;
		SCOPED(buffer) struct buffer where = {0};
		filter_build(&request, &where, &err);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(model) struct model *model = fuzz_model(data, size);
	if (!model)
		return 0;
	for (size_t i = 0; i < COUNT_OF(views); i++)
		write_view(model, &views[i], size % 4 % 3);
	SCOPED(buffer) struct buffer text = {0};
	buffer_add(&text, data, size);
	parse_as_options(model, buffer_text(&text));
	return 0;
}
