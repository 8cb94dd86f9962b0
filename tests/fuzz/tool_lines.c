// The command lines of xperf and wpr, with a zero between arguments. Nothing is started, and no file is named.
#include "cli/compat/wpr_line.h"
#include "cli/compat/xperf_line.h"
#include "cli/compat/xperf_options.h"
#include "support/unit.h"

static void read_as_xperf(struct words *words)
{
	SCOPED(xperf_line) struct xperf_line line = {0};
	struct error err;
	if (!xperf_line_parse(words, &line, &err))
		return;
	VEC_FOR(step, &line) {
		SCOPED(record_options) struct record_options options = {0};
		if (step->kind == STEP_START && !title_is_profile(step->settings.title) &&
		    !strchr(step->settings.stackwalk, '@') &&
		    xperf_translate(&step->settings, &(struct standing){0}, &options, &err) &&
		    options.ring_bytes + options.max_size_bytes < LEAST_LIMIT_BYTES)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	SCOPED(buffer) struct buffer text = {0};
	SCOPED(vec) VEC(char *) arguments = {0};
	buffer_add(&text, data, size);
	buffer_text(&text);
	vec_push(&arguments, "tool");
	for (size_t at = 0; at < size; at += strlen(text.items + at) + 1)
		vec_push(&arguments, text.items + at);
	SCOPED(words) struct words words;
	words_init(&words, (int)arguments.count, arguments.items);
	read_as_xperf(&words);
	words.next = 0;
	SCOPED(wpr_line) struct wpr_line line = {0};
	wpr_line_parse(&words, &line, &(struct error){0});
	return 0;
}
