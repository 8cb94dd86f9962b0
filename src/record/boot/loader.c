#include "record/boot/loader.h"

#include <glob.h>
#include <sys/stat.h>

#include "base/parse.h"
#include "record/boot/files.h"

#define LOADER_FILES "{/boot/grub{,2}/grub.cfg,{/boot,/efi,/boot/efi}/loader/entries/*.conf}"

enum {
	LONGEST_LINE_BYTES = 1500 // the kernel takes 2048, and variables may yet grow
};

static bool is_word(const char *at, size_t length, const char *word)
{
	return length == strlen(word) && !strncmp(at, word, length);
}

// Where the kernel's arguments begin, or NULL to leave the line. Recovery entries stay as a way in that we never
// touched.
static const char *find_arguments(const char *line)
{
	if (strlen(line) > LONGEST_LINE_BYTES || strstr(line, LOADER_WORDS) || strstr(line, " single") ||
	    strstr(line, " recovery") || strstr(line, "rescue") || strstr(line, "emergency"))
		return NULL;
	const char *command = line + strspn(line, " \t");
	size_t length = strcspn(command, " \t\r");
	// Words in an empty one would replace the command line that is built into a kernel's image.
	if (is_word(command, length, "options"))
		return command[length + strspn(command + length, " \t\r")] ? command + length : NULL;
	if (!is_word(command, length, "linux") && !is_word(command, length, "linuxefi") &&
	    !is_word(command, length, "linux16"))
		return NULL;
	const char *path = command + length + strspn(command + length, " \t");
	const char *end = path + strcspn(path, " \t\r\"'\\;#");
	// An entry of the specification has a `linux` line too, with nothing after the path.
	bool has_arguments = (*end == ' ' || *end == '\t') && end[strspn(end, " \t\r")];
	return has_arguments && memmem(path, end - path, "vmlinu", strlen("vmlinu")) ? end : NULL;
}

void loader_add_words(const char *text, struct buffer *out)
{
	while (*text) {
		size_t length = strcspn(text, "\n");
		SCOPED(mem) char *line = mem_checked(strndup(text, length));
		const char *arguments = find_arguments(line);
		size_t before = arguments ? (size_t)(arguments - line) : 0;
		length += text[length] == '\n';
		buffer_add(out, text, before);
		buffer_add_text(out, arguments ? LOADER_WORDS : "");
		buffer_add(out, text + before, length - before);
		text += length;
	}
}

void loader_remove_words(const char *text, struct buffer *out)
{
	for (const char *words; (words = strstr(text, LOADER_WORDS)); text = words + strlen(LOADER_WORDS))
		buffer_add(out, text, words - text);
	buffer_add_text(out, text);
}

struct edit {
	void (*change)(const char *text, struct buffer *out);
	bool only_counts;
	size_t count; // of the files that change
};

static bool edit_file(struct edit *edit, const char *path, struct error *err)
{
	SCOPED(buffer) struct buffer old = {0}, new = {0};
	SCOPED(mem) char *signature = mem_printf("%s.sig", path);
	bool is_recovery = strstr(path, "rescue") || strstr(path, "recovery") || strstr(path, "fallback");
	if (boot_file_exists(signature) || (is_recovery && edit->change == loader_add_words))
		return true;
	if (!boot_file_read(path, &old, err))
		return false;
	edit->change(buffer_text(&old), &new);
	if (strlen(old.items) != old.count || new.count == old.count)
		return true;
	edit->count++;
	return edit->only_counts || boot_file_write(path, &new, 0, err);
}

// The tree's own name may hold characters that mean something in a pattern.
static void find_files(const char *pattern, glob_t *found)
{
	SCOPED(mem) char *root = boot_path("");
	SCOPED(buffer) struct buffer whole = {0};
	for (const char *at = root; *at; at++)
		buffer_printf(&whole, "%s%c", strchr("\\*?[{}", *at) ? "\\" : "", *at);
	buffer_add_text(&whole, pattern);
	glob(buffer_text(&whole), GLOB_BRACE, NULL, found);
}

// Replacing a link would leave the file that the loader reads as it was.
static bool edit_files(struct edit *edit, struct error *err)
{
	SCOPED(mem) char *root = boot_path("");
	glob_t found = {0};
	find_files(LOADER_FILES, &found);
	bool edited = true;
	struct stat status;
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (!lstat(found.gl_pathv[i], &status) && S_ISREG(status.st_mode))
			edited &= edit_file(edit, found.gl_pathv[i] + strlen(root), err);
	globfree(&found);
	return edited;
}

// A TPM may release a disk's key only for the command line that it knows.
static bool may_be_sealed(void)
{
	SCOPED(mem) char *root = boot_path("");
	glob_t found = {0};
	find_files("/sys/block/dm-*/dm/uuid", &found);
	bool is_encrypted = false;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		SCOPED(buffer) struct buffer id = {0};
		is_encrypted |= boot_file_read(found.gl_pathv[i] + strlen(root), &id, &(struct error){0}) &&
		                starts_with(buffer_text(&id), "CRYPT-");
	}
	globfree(&found);
	return is_encrypted && boot_file_exists("/sys/class/tpm/tpm0");
}

bool loader_arm(struct error *err)
{
	if (may_be_sealed())
		return fail(err, "this machine has a TPM and an encrypted disk, which might not unlock with another "
		                 "kernel command line");
	struct edit edit = {loader_add_words};
	if (edit_files(&edit, err))
		return loader_is_armed() || fail(err, "no entry of GRUB or systemd-boot was found that can be changed");
	loader_disarm(&(struct error){0});
	return false;
}

bool loader_disarm(struct error *err)
{
	return edit_files(&(struct edit){loader_remove_words}, err);
}

bool loader_is_armed(void)
{
	struct edit edit = {loader_remove_words, .only_counts = true};
	edit_files(&edit, &(struct error){0});
	return edit.count;
}
