#include "server/recorder_page.h"

#include "server/call.h"
#include "server/json.h"

void recorder_page_init(struct recorder_page *page, const char *folder, int folder_fd, struct helper *helper,
                        struct open_options options)
{
	*page = (struct recorder_page){
	        folder, folder_fd, helper, {folder_fd, options, PTHREAD_MUTEX_INITIALIZER}, PTHREAD_MUTEX_INITIALIZER};
}

void recorder_page_cleanup(struct recorder_page *page)
{
	open_traces_cleanup(&page->open);
	listing_cleanup(&page->listing);
}

// The viewer and this page are one script, which asks first which of them it is.
static bool answer_kind(struct call *call)
{
	JSON_OBJECT(call->out, NULL)
		json_add_text(call->out, "state", "recorder");
	return true;
}

#define LIST_CALL(name) {#name, answer_##name},
static const struct {
	const char *name;
	bool (*answer)(struct call *call);
} handlers[] = {{"status", answer_kind}, RECORDER_CALLS(LIST_CALL)};

struct reply recorder_page_answer(struct recorder_page *page, const char *name, const char *request)
{
	for (size_t i = 0; i < COUNT_OF(handlers); i++)
		if (!strcmp(handlers[i].name, name))
			return call_run((struct call){.page = page}, handlers[i].answer, request);
	return reply_failure(404, "there is no such call");
}
