// The view that the page opens with. The port changes from run to run, so the browser's own storage cannot keep it.
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/file_replace.h"
#include "server/calls.h"
#include "server/json.h"

enum {
	LARGEST_VIEW_BYTES = 4 << 20
};

// NULL if the user has no such folder.
static char *view_path(void)
{
	const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
	if (config && *config == '/')
		return mem_printf("%s/wholetrace/startup-view.json", config);
	return home && *home == '/' ? mem_printf("%s/.config/wholetrace/startup-view.json", home) : NULL;
}

bool answer_startup_view(struct call *call)
{
	SCOPED(mem) char *path = view_path();
	SCOPED(fd) int fd = path ? file_open_regular(AT_FDCWD, path) : -1;
	SCOPED(buffer) struct buffer text = {0};
	if (fd >= 0 && !file_read_rest(fd, &text, LARGEST_VIEW_BYTES))
		return fail_os(call->err, "reading %s", path);
	JSON_OBJECT(call->out, NULL)
		json_add_text(call->out, "view", fd >= 0 ? buffer_text(&text) : NULL);
	return true;
}

static bool replace_file(char *path, const char *text)
{
	file_make_parents(path, 0700);
	return file_replace(path, text, strlen(text), 0600);
}

bool answer_save_startup_view(struct call *call)
{
	const char *view = call_optional_text(call, call->request, "view");
	SCOPED(mem) char *path = view_path();
	if (!call_ok(call))
		return false;
	if (!path)
		return fail(call->err, "there is nowhere to keep the view: set HOME or XDG_CONFIG_HOME");
	if (view ? !replace_file(path, view) : unlink(path) && errno != ENOENT)
		return fail_os(call->err, "saving %s", path);
	buffer_add_text(call->out, "{}");
	return true;
}
