#include "cli/progress.h"

#include "base/units.h"
#include "cli/command.h"
#include "record/choice.h"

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

void say_left_out(const struct record_options *options)
{
	enum {
		MOST_LISTED_BYTES = 120
	};
	SCOPED(kernel_features) struct kernel_features kernel = {0};
	SCOPED(buffer) struct buffer words = {0};
	if (kernel_features_read(&kernel, &(struct error){0}))
		choice_list_left_out(options, &kernel, &words);
	char *more = words.count > MOST_LISTED_BYTES ? memrchr(words.items, ',', MOST_LISTED_BYTES) : NULL;
	if (more)
		words.count = more - words.items;
	if (words.count)
		say("left out, since this machine lacks them: %s%s ('sudo wholetrace profiles NAME' says why)",
		    buffer_text(&words), more ? " and more" : "");
}

// Of a trace that has dropped its past, only the whole recording's events may have been counted.
void say_saved(const char *path, const struct recording_status *status, bool quiet)
{
	if (quiet && !status->lost_events && !status->lost_stacks && !status->gaps)
		return;
	if (status->mode == MODE_CIRCULAR || status->mode == MODE_ROTATE) {
		SCOPED(buffer) struct buffer losses = {0};
		describe_losses(status, &losses);
		fprintf(stderr, "Saved %s, %s: the last %.1f s of %s events in %.1f s, %s.\n", path,
		        format_size(status->size_bytes).text, (double)status->held_ns / NS_PER_S,
		        format_count(status->events).text, (double)status->age_ns / NS_PER_S, buffer_text(&losses));
	} else {
		SCOPED(mem) char *text = describe_trace(status, status->held_ns);
		fprintf(stderr, "Saved %s: %s.\n", path, text);
	}
	if (status->lost_events)
		say("a larger --buffer, or fewer sources or stacks, loses less");
}
