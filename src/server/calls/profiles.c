// The recorder page's calls about profiles: the built-in ones, and those of the .wprp files in its folder.
#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"
#include "control/windows/wprp.h"
#include "server/call.h"
#include "server/json.h"
#include "server/recorder_page.h"

enum {
	MOST_FILES = 50
};

static void add_words(struct buffer *out, const char *name, const struct profile_words *words)
{
	JSON_ARRAY(out, name)
		VEC_FOR(word, words)
			json_add_text(out, NULL, word->text);
}

static void add_profile(struct buffer *out, const char *name, const struct profile *profile)
{
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "name", name);
		json_add_text(out, "about", profile->about ? profile->about : "");
		add_words(out, "sources", &profile->sources);
		add_words(out, "unsupported", &profile->unsupported);
	}
}

static bool add_profiles(struct buffer *out, const char *name, const struct buffer *bytes, struct error *err)
{
	SCOPED(wprp_file) struct wprp_file file = {0};
	if (!wprp_parse(name, bytes->items, bytes->count, &file, err))
		return false;
	for (size_t i = 0; i < file.profiles.count; i++) {
		struct wprp_choice choice = {wprp_profile_name(file.profiles.items[i])};
		SCOPED(wpr_loaded) struct wpr_loaded loaded = {0};
		SCOPED(mem) char *typed = mem_printf("%s!%s", name, choice.name);
		if (!wprp_profile_is_listed(&file, i))
			continue;
		if (!wprp_translate(&file, choice, &loaded, err))
			return false;
		add_profile(out, typed, &loaded.profile);
	}
	return true;
}

static bool read_file(int folder_fd, const char *name, struct buffer *bytes, struct error *err)
{
	SCOPED(fd) int fd = file_open_regular(folder_fd, name);
	return (fd >= 0 && file_read_rest(fd, bytes, XML_MOST_BYTES)) || fail_os(err, "reading %s", name);
}

static void add_file(struct buffer *out, int folder_fd, const char *name)
{
	SCOPED(buffer) struct buffer bytes = {0};
	struct error err;
	bool read = false;
	JSON_OBJECT(out, NULL) {
		json_add_text(out, "name", name);
		JSON_ARRAY(out, "profiles")
			read = read_file(folder_fd, name, &bytes, &err) && add_profiles(out, name, &bytes, &err);
		json_add_text(out, "problem", read ? NULL : err.text);
	}
}

static int is_wprp(const struct dirent *entry)
{
	return wprp_is_plain_name(entry->d_name);
}

static void add_files(struct buffer *out, int folder_fd)
{
	struct dirent **entries = NULL;
	int count = scandirat(folder_fd, ".", &entries, is_wprp, alphasort);
	for (int i = 0; i < count; i++) {
		if (i < MOST_FILES)
			add_file(out, folder_fd, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
}

bool answer_setup(struct call *call)
{
	JSON_OBJECT(call->out, NULL) {
		json_add_text(call->out, "folder", call->page->folder);
		JSON_ARRAY(call->out, "profiles") {
			for (const char *const *name = profile_names; *name; name++) {
				SCOPED(profile) struct profile profile = {0};
				if (profile_load(*name, &profile, &(struct error){0}))
					add_profile(call->out, *name, &profile);
			}
		}
		JSON_ARRAY(call->out, "files")
			add_files(call->out, call->page->folder_fd);
	}
	return true;
}

static bool write_new_file(int folder_fd, const char *name, const struct buffer *bytes, struct error *err)
{
	SCOPED(fd) int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_os(err, "copying %s to the folder", name);
	if (file_write(fd, bytes->items, bytes->count))
		return true;
	fail_os(err, "writing %s", name);
	unlinkat(folder_fd, name, 0);
	return false;
}

bool answer_adopt(struct call *call)
{
	const char *name = call_text(call, call->request, "name"), *hex = call_text(call, call->request, "hex");
	int folder_fd = call->page->folder_fd;
	SCOPED(buffer) struct buffer bytes = {0}, old = {0}, unused = {0};
	if (!call_ok(call) || !call_decode_hex(hex, &bytes, call->err))
		return false;
	if (!wprp_is_plain_name(name))
		return fail_usage(call->err, "'%.100s' must be a name that ends in .wprp, without / or !", name);
	if (!add_profiles(&unused, name, &bytes, call->err))
		return false;
	bool is_there = read_file(folder_fd, name, &old, &(struct error){0}) && old.count == bytes.count &&
	                !memcmp(old.items, bytes.items, bytes.count);
	return (is_there || write_new_file(folder_fd, name, &bytes, call->err)) && answer_setup(call);
}
