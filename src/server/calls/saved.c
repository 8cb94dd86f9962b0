// The recorder page's calls about the traces in its folder.
#include "server/call.h"
#include "server/json.h"
#include "server/recorder_page.h"

enum {
	DESCRIPTION_BYTES = 1000,
	LARGEST_NOTES_BYTES = 1 << 20
};

// That of an incident's summary is its reasons.
static const char *cut_first_paragraph(char *text)
{
	text += strspn(text, " \t\n");
	for (char *end = text; (end = strchr(end, '\n')); end++) {
		char next = end[1 + strspn(end + 1, " \t")];
		if (!next || next == '\n') {
			*end = '\0';
			break;
		}
	}
	return text;
}

static void add_trace(struct buffer *out, int folder_fd, const struct listed_trace *trace)
{
	SCOPED(buffer) struct buffer notes = {0};
	folder_read_notes(folder_fd, trace->name, DESCRIPTION_BYTES, false, &notes, &(struct error){0});
	const char *description = cut_first_paragraph(buffer_text(&notes));
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "name", trace->name);
		json_add_integer(out, "size", trace->file.st_size);
		json_add_integer(out, "modified_s", trace->file.st_mtime);
		json_add_integer(out, "length_ns", trace->length_ns < 0 ? MISSING : trace->length_ns);
		json_add_flag(out, "finished", trace->finished);
		json_add_text(out, "problem", trace->problem);
		json_add_flag(out, "has_notes", notes.count);
		json_add_text(out, "description", *description || !trace->last_mark ? description : trace->last_mark);
	}
}

bool answer_traces(struct call *call)
{
	struct recorder_page *page = call->page;
	pthread_mutex_lock(&page->lock);
	bool listed = listing_update(&page->listing, page->folder_fd, call->err);
	JSON_OBJECT(call->out, NULL) {
		JSON_ARRAY(call->out, "traces")
			VEC_FOR(trace, &page->listing.traces)
				add_trace(call->out, page->folder_fd, trace);
		json_add_integer(call->out, "count", (int64_t)page->listing.count);
	}
	pthread_mutex_unlock(&page->lock);
	return listed;
}

bool answer_notes(struct call *call)
{
	const char *name = call_text(call, call->request, "name");
	SCOPED(buffer) struct buffer text = {0};
	if (!call_ok(call) ||
	    !folder_read_notes(call->page->folder_fd, name, LARGEST_NOTES_BYTES, true, &text, call->err))
		return false;
	JSON_OBJECT(call->out, NULL)
		json_add_text(call->out, "text", buffer_text(&text));
	return true;
}

bool answer_annotate(struct call *call)
{
	const char *name = call_text(call, call->request, "name"), *text = call_text(call, call->request, "text");
	if (strlen(text) >= LARGEST_NOTES_BYTES)
		return fail_usage(call->err, "notes must be shorter than %dK", LARGEST_NOTES_BYTES >> 10);
	buffer_add_text(call->out, "{}");
	return call_ok(call) && folder_write_notes(call->page->folder_fd, name, text, call->err);
}

bool answer_rename(struct call *call)
{
	const char *name = call_text(call, call->request, "name"), *new_name = call_text(call, call->request, "to");
	buffer_add_text(call->out, "{}");
	return call_ok(call) && folder_rename(call->page->folder_fd, name, new_name, call->err);
}

bool answer_delete(struct call *call)
{
	const char *name = call_text(call, call->request, "name");
	if (!call_ok(call) || !folder_delete(call->page->folder_fd, name, call->err))
		return false;
	open_traces_forget(&call->page->open, name);
	buffer_add_text(call->out, "{}");
	return true;
}
