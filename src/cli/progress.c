#include "cli/progress.h"

#include "base/units.h"
#include "cli/command.h"

void describe_losses(const struct recording_status *status, struct buffer *out)
{
	bool counted = status->lost_events || status->lost_stacks;
	if (counted)
		buffer_printf(out, "lost %s events and %s stacks", format_count(status->lost_events).text,
		              format_count(status->lost_stacks).text);
	else if (!status->gaps)
		buffer_add_text(out, "none lost");
	if (status->gaps)
		buffer_printf(out, "%swith %s gap%s", counted ? ", " : "", format_count(status->gaps).text,
		              status->gaps == 1 ? "" : "s");
	if (status->unreported_switches)
		buffer_printf(out, " (%s not reported by the kernel)", format_count(status->unreported_switches).text);
}

char *describe_trace(const struct recording_status *status, int64_t duration_ns)
{
	struct buffer text = {0};
	buffer_printf(&text, "%s events in %.1f s, %s, ", format_count(status->events).text,
	              (double)duration_ns / NS_PER_S, format_size(status->size_bytes).text);
	describe_losses(status, &text);
	return buffer_text(&text);
}

const char *describe_scope(const struct record_options *options)
{
	return options->only_command ? "the command"
	       : options->pids.count ? "the chosen processes"
	                             : "the whole machine";
}

char *describe_left_out(const struct recording_status *status)
{
	enum {
		MOST_LISTED_BYTES = 80
	};
	const char *words = status->left_out;
	const char *cut = strlen(words) > MOST_LISTED_BYTES ? memrchr(words, ',', MOST_LISTED_BYTES) : NULL;
	return cut ? mem_printf("%.*s and more", (int)(cut - words), words) : mem_strdup(words);
}

void say_left_out(const struct recording_status *status)
{
	SCOPED(mem) char *words = describe_left_out(status);
	if (*words)
		say("left out, since this machine lacks them: %s ('sudo wholetrace profiles NAME' says why)", words);
}

void say_saved(const char *path, const struct recording_status *status, bool quiet)
{
	for (const char *line = status->shortfalls, *end; *line; line = *end ? end + 1 : end) {
		end = strchrnul(line, '\n');
		say("%.*s", (int)(end - line), line);
	}
	if (quiet && !status->lost_events && !status->lost_stacks && !status->gaps)
		return;
	if (status->mode == MODE_CIRCULAR || status->mode == MODE_ROTATE) {
		SCOPED(buffer) struct buffer losses = {0};
		describe_losses(status, &losses);
		fprintf(stderr, "Saved %s: the last %.1f s of %.1f s, %s, %s.\n", path,
		        (double)status->held_ns / NS_PER_S, (double)status->age_ns / NS_PER_S,
		        format_size(status->size_bytes).text, buffer_text(&losses));
		if (status->mode == MODE_ROTATE && strcmp(status->file, status->output) != 0)
			fputs("The earlier files are beside it, and 'wholetrace merge' joins them.\n", stderr);
	} else {
		SCOPED(mem) char *text = describe_trace(status, status->held_ns);
		fprintf(stderr, "Saved %s: %s.\n", path, text);
	}
	if (status->lost_events && status->has_overflowed)
		say("a larger --buffer, or fewer sources or stacks, loses less");
	else if (status->lost_events || status->gaps)
		say("'wholetrace table FILE lost' says when and why");
}
