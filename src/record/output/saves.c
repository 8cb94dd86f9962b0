#include "record/output/saves.h"

void saved_to_status(const struct recorder_saved *saved, struct recording_status *status)
{
	status->held_ns = saved->duration_ns;
	status->events = (int64_t)saved->events;
	status->size_bytes = (int64_t)saved->size_bytes;
	status->lost_events = (int64_t)saved->lost_events;
	status->lost_stacks = (int64_t)saved->lost_stacks;
	status->gaps = (int64_t)saved->gaps;
	status->unreported_switches = 0; // counted only for the whole recording
}

void saves_add_caller(struct saves *saves, struct caller *caller)
{
	vec_push(&saves->queue, (struct save){.caller = caller});
}

bool saves_add_file(struct saves *saves, const char *path, const struct invoker *invoker, int64_t from_ns,
                    save_handler *done, void *context, struct error *err)
{
	SCOPED(mem) char *kept_path = mem_strdup(path);
	struct outfile output;
	if (!outfile_open(kept_path, invoker, &output, err)) {
		outfile_cleanup(&output);
		return false;
	}
	vec_push(&saves->queue, (struct save){NULL, output, MOVE(kept_path), done, context, from_ns});
	return true;
}

static void end_first(struct saves *saves, struct recorder_saved *saved)
{
	struct save save = saves->queue.items[0];
	memmove(saves->queue.items, saves->queue.items + 1, --saves->queue.count * sizeof(save));
	saves->begun = false;
	if (save.caller) {
		struct recording_status status = {0};
		saved_to_status(saved, &status);
		caller_reply(save.caller, &status, saved->failed ? &saved->error : NULL);
		return;
	}
	if (saved->failed)
		outfile_discard(&save.output);
	else
		saved->failed = !outfile_commit(&save.output, &saved->error);
	outfile_cleanup(&save.output);
	save.done(save.context, save.path, saved);
	free(save.path);
}

// True once the first save has ended.
static bool advance_first(struct saves *saves, struct recorder *recorder, int64_t patience_ns,
                          struct recorder_saved *saved)
{
	const struct save *save = saves->queue.items;
	if (!EXCHANGE(saves->begun, true))
		saved->failed = !recorder_save_begin(recorder, save->caller ? save->caller->passed_fd : save->output.fd,
		                                     save->from_ns, &saved->error);
	return saved->failed || recorder_save_poll(recorder, patience_ns, saved);
}

bool saves_advance(struct saves *saves, struct recorder *recorder, int64_t patience_ns)
{
	VEC_FOR(save, &saves->queue)
		if (save->caller && !caller_reassure(save->caller) && save == saves->queue.items && saves->begun)
			recorder_save_hurry(recorder);
	while (saves->queue.count) {
		struct recorder_saved saved = {0};
		if (!advance_first(saves, recorder, patience_ns, &saved))
			return false;
		end_first(saves, &saved);
	}
	return true;
}

void saves_cleanup(struct saves *saves)
{
	while (saves->queue.count)
		end_first(saves, &(struct recorder_saved){.failed = true, .error.text = "the recording ended first"});
	vec_free(&saves->queue);
}
