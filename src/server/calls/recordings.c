// The recorder page's calls about recordings. The helper checks what they pass on.
#include "server/call.h"
#include "server/json.h"
#include "server/recorder_page.h"

static void add_figures(struct buffer *out, const struct recording_status *status)
{
	if (!status_has_figures(status)) {
		json_add_text(out, "figures", NULL);
		return;
	}
	JSON_OBJECT(out, "figures") {
		json_add_integer(out, "age_ns", status->age_ns);
		json_add_integer(out, "held_ns", status->held_ns);
		json_add_integer(out, "size", status->size_bytes);
		json_add_integer(out, "size_limit", status->limit_bytes);
		json_add_integer(out, "events", status->events);
		json_add_integer(out, "lost_events", status->lost_events);
		json_add_integer(out, "lost_stacks", status->lost_stacks);
		json_add_integer(out, "gaps", status->gaps);
		json_add_integer(out, "recorder_cpu_ns", status->cpu_ns);
		json_add_integer(out, "recorder_memory", status->memory_bytes);
	}
}

static void add_recording(struct buffer *out, const struct recording_status *status)
{
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "name", status->name);
		json_add_text(out, "state", recording_state_names[status->state]);
		json_add_text(out, "mode", recording_mode_names[status->mode]);
		json_add_flag(out, "foreground", status->foreground);
		json_add_text(out, "scope", status->scope);
		json_add_text(out, "sources", status->sources);
		json_add_text(out, "stacks", status->stacks);
		json_add_text(out, "left_out", status->left_out);
		json_add_text(out, "file", *status->file ? status->file : status->output);
		json_add_text(out, "shortcut", status->shortcut);
		json_add_text(out, "shortcut_folder", status->shortcut_folder);
		json_add_text(out, "remark", status->remark);
		add_figures(out, status);
	}
}

bool answer_recordings(struct call *call)
{
	static const char *const states[] = {
	        [HELPER_ABSENT] = "none", [HELPER_AWAITED] = "asking", [HELPER_READY] = "ready"};
	struct error problem;
	struct helper_reply reply = {0};
	SCOPED(vec) struct status_list list = {0};
	enum helper_state state = helper_state(call->page->helper, &problem);
	if (state == HELPER_READY &&
	    !helper_ask(call->page->helper, &(struct helper_request){HELPER_STATUS}, &reply, &list, &problem)) {
		state = HELPER_ABSENT;
		list.count = 0;
	}
	JSON_OBJECT(call->out, NULL) {
		json_add_text(call->out, "access", states[state]);
		json_add_text(call->out, "problem", problem.text);
		JSON_ARRAY(call->out, "elevators")
			for (const char *const *name = helper_elevators; *name; name++)
				if (state != HELPER_READY && helper_has_elevator(*name))
					json_add_text(call->out, NULL, *name);
		json_add_flag(call->out, "has_terminal", helper_has_terminal());
		json_add_text(call->out, "notice", reply.notice);
		JSON_ARRAY(call->out, "recordings")
			VEC_FOR(status, &list)
				add_recording(call->out, status);
	}
	return true;
}

bool answer_elevate(struct call *call)
{
	const char *wanted = call_text(call, call->request, "with"), *const *name = helper_elevators;
	while (*name && strcmp(*name, wanted) != 0)
		name++;
	if (!*name)
		return fail_usage(call->err, "'with' must be pkexec or sudo");
	buffer_add_text(call->out, "{}");
	return helper_start(call->page->helper, *name, call->err);
}

static bool read_text(struct call *call, const char *member, char *room, size_t room_bytes)
{
	const char *text = call_optional_text(call, call->request, member);
	return call_ok(call) && (!text || memccpy(room, text, 0, room_bytes) ||
	                         fail_usage(call->err, "the %s is longer than %zu bytes", member, room_bytes - 1));
}

static bool pass_on(struct call *call, enum helper_verb verb)
{
	struct helper_request request = {verb};
	struct helper_reply reply;
	SCOPED(vec) struct status_list list = {0};
#define READ_TEXT(member) read_text(call, #member, request.member, sizeof(request.member)) &&
	if (!(HELPER_TEXTS(READ_TEXT) helper_ask(call->page->helper, &request, &reply, &list, call->err)))
		return false;
	JSON_OBJECT(call->out, NULL)
		if (verb != HELPER_START && list.count)
			json_add_text(call->out, "file", list.items->file);
	return true;
}

bool answer_start(struct call *call)
{
	return pass_on(call, HELPER_START);
}

bool answer_save(struct call *call)
{
	return pass_on(call, HELPER_SAVE);
}

bool answer_stop(struct call *call)
{
	return pass_on(call, HELPER_STOP);
}

bool answer_cancel(struct call *call)
{
	return pass_on(call, HELPER_CANCEL);
}
