#include "record/io/asked_paths.h"

#include "base/parse.h"

void path_join(struct buffer *out, const char *folder, const char *asked)
{
	out->count = 0;
	buffer_add_text(out, folder);
	out->count -= out->count && out->items[out->count - 1] == '/';
	bool is_absolute = *asked == '/', in_folder = *folder == '/';
	for (size_t length; *(asked += strspn(asked, "/")); asked += length) {
		length = strcspn(asked, "/");
		if (length == 1 && *asked == '.')
			continue;
		if (in_folder && length == 2 && starts_with(asked, "..")) {
			// A root is its own parent.
			if (!is_absolute && out->count)
				out->count = (char *)memrchr(out->items, '/', out->count) - out->items;
			continue;
		}
		in_folder = false;
		buffer_add_char(out, '/');
		buffer_add(out, asked, length);
	}
	if (!out->count)
		buffer_add_char(out, '/');
}

// What follows the folder in a path that is, or is in, that folder; or else NULL.
static const char *within(const char *path, const char *folder)
{
	size_t length = strlen(folder);
	return !strncmp(path, folder, length) && (!path[length] || path[length] == '/') ? path + length : NULL;
}

// Such as /.bashrc, /.gitconfig or /.ssh/config. Most of what else is hidden there is caches and programs.
static bool is_home_setting(const char *in_home)
{
	static const char *const endings[] = {"rc", "conf", "config", "profile"};
	if (!in_home || !starts_with(in_home, "/."))
		return false;
	if (strchr(in_home + 1, '/'))
		return !strcmp(in_home, "/.ssh/config");
	size_t length = strlen(in_home);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (length > strlen(endings[i]) && !strcmp(in_home + length - strlen(endings[i]), endings[i]))
			return true;
	return false;
}

bool path_is_config(const char *path)
{
	if (within(path, "/etc") || within(path, "/sys") || within(path, "/proc/sys") || within(path, "/usr/local/etc"))
		return true;
	const char *hidden = strstr(path, "/.");
	if (!hidden)
		return false;
	for (; hidden; hidden = strstr(hidden + 1, "/."))
		if (within(hidden, "/.config"))
			return true;
	const char *user = within(path, "/home");
	return is_home_setting(user && *user ? strchr(user + 1, '/') : within(path, "/root"));
}
