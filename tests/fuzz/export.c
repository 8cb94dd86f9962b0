// Arbitrary events through one of the exports, and arbitrary text through redaction.
#include "report/export/export.h"

#include <fcntl.h>

#include "report/export/fields.h"
#include "support/fuzz_model.h"
#include "support/unit.h"

static void redact(const uint8_t *data, size_t size)
{
	SCOPED(disguises) struct disguises disguises = {0};
	SCOPED(buffer) struct buffer text = {0}, out = {0};
	buffer_add(&text, data, size);
	disguises_learn_homes(&disguises, buffer_text(&text));
	disguises_learn_name(&disguises, text.items + size / 2);
	disguise_name(&disguises, text.items);
	disguise_text(&disguises, string_in(&text));
	fields_add_disguised(&out, string_in(&text), &disguises);
	fields_add_object(&out, string_in(&text), string_of("subject"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const subjects[] = {"cpu", "waits", "spans", "heap", "vm"};
	redact(data, size);
	SCOPED(model) struct model *model = fuzz_model(data, size);
	if (!model)
		return 0;
	struct export_job job = {{model, model->options.range, "fuzz.wtr"}, size % 5, .redacts = size / 5 % 2};
	job.request.options[OPTION_OF] = subjects[size / 10 % COUNT_OF(subjects)];
	job.request.options[OPTION_WHERE] = size % 3 ? NULL : "tid % 2";
	SCOPED(fd) int fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
	export_run(&job, fd, &(struct error){0});
	return 0;
}
