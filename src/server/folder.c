#include "server/folder.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>

#include "base/file.h"
#include "base/parse.h"

#define TRACE_SUFFIX ".wtr"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool folder_check_name(const char *name, struct error *err)
{
	size_t length = strlen(name);
	if (length > NAME_MAX)
		return fail_usage(err, "a name can have at most %d bytes", NAME_MAX);
	if (strchr(name, '/') || *name == '.')
		return fail_usage(err, "'%s' cannot name a trace here: leave out slashes, and a dot at the start",
		                  name);
	return (length > strlen(TRACE_SUFFIX) && !strcmp(name + length - strlen(TRACE_SUFFIX), TRACE_SUFFIX)) ||
	       fail_usage(err, "'%s' cannot name a trace: it must end in " TRACE_SUFFIX, name);
}

static char *notes_name(const char *name)
{
	return mem_printf("%.*s.txt", (int)(strlen(name) - strlen(TRACE_SUFFIX)), name);
}

static bool find_file(int folder_fd, const char *name, struct stat *status_out, struct error *err)
{
	if (fstatat(folder_fd, name, status_out, AT_SYMLINK_NOFOLLOW))
		return fail_os(err, "finding %s", name);
	return S_ISREG(status_out->st_mode) ||
	       fail_usage(err, "%s is %s", name,
	                  S_ISLNK(status_out->st_mode) ? "a link, which is not followed" : "not a regular file");
}

static bool find_trace(int folder_fd, const char *name, struct error *err)
{
	return folder_check_name(name, err) && find_file(folder_fd, name, &(struct stat){0}, err);
}

static bool has_file(int folder_fd, const char *name)
{
	return find_file(folder_fd, name, &(struct stat){0}, &(struct error){0});
}

// It is looked at again once it is open, since the name may have changed hands.
static bool open_file(int folder_fd, const char *name, int *fd_out, struct stat *status_out, struct error *err)
{
	if (!find_file(folder_fd, name, status_out, err))
		return false;
	SCOPED(fd) int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || fstat(fd, status_out))
		return fail_os(err, "opening %s", name);
	if (!S_ISREG(status_out->st_mode))
		return fail_usage(err, "%s is not a regular file", name);
	*fd_out = MOVE_FD(fd);
	return true;
}

bool folder_open_trace(int folder_fd, const char *name, int *fd_out, struct stat *status_out, struct error *err)
{
	return folder_check_name(name, err) && open_file(folder_fd, name, fd_out, status_out, err);
}

bool folder_read_notes(int folder_fd, const char *name, size_t most_bytes, bool whole, struct buffer *text,
                       struct error *err)
{
	if (!find_trace(folder_fd, name, err))
		return false;
	SCOPED(mem) char *notes = notes_name(name);
	SCOPED(fd) int fd = -1;
	struct stat status;
	if (!open_file(folder_fd, notes, &fd, &status, err))
		return err->os_code == ENOENT;
	size_t size = MIN((size_t)status.st_size, most_bytes);
	SCOPED(mem) char *bytes = mem_zalloc(size + 1);
	if (!file_read_at(fd, bytes, size, 0))
		return fail_os(err, "reading %s", notes);
	if (whole && (size < (size_t)status.st_size || strlen(bytes) < size))
		return fail(err, "%s is not UTF-8 text of up to %zuK: open it in an editor", notes, most_bytes >> 10);
	size_t start = starts_with(bytes, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	for (const char *at = bytes + start; *at; at++)
		if (at[0] != '\r' || at[1] != '\n')
			buffer_add_char(text, *at == '\r' ? '\n' : *at);
	return true;
}

static bool replace_file(int folder_fd, const char *name, const char *text, struct error *err)
{
	SCOPED(mem) char *draft = mem_printf(".notes-%d-%lx", gettid(), (long)time(NULL));
	SCOPED(fd) int fd = openat(folder_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_os(err, "writing %s", name);
	size_t size = strlen(text);
	if (file_write(fd, text, size) && file_write(fd, "\n", text[size - 1] != '\n') && !fdatasync(fd) &&
	    !renameat(folder_fd, draft, folder_fd, name))
		return true;
	fail_os(err, "writing %s", name);
	unlinkat(folder_fd, draft, 0);
	return false;
}

bool folder_write_notes(int folder_fd, const char *name, const char *text, struct error *err)
{
	if (!find_trace(folder_fd, name, err))
		return false;
	SCOPED(mem) char *notes = notes_name(name);
	if (!find_file(folder_fd, notes, &(struct stat){0}, err) && err->os_code != ENOENT)
		return false;
	if (text[strspn(text, " \t\r\n")])
		return replace_file(folder_fd, notes, text, err);
	return !unlinkat(folder_fd, notes, 0) || errno == ENOENT || fail_os(err, "removing %s", notes);
}

static bool move(int folder_fd, const char *name, const char *new_name, struct error *err)
{
	return !renameat2(folder_fd, name, folder_fd, new_name, RENAME_NOREPLACE) ||
	       fail_os(err, "renaming %s to %s", name, new_name);
}

bool folder_rename(int folder_fd, const char *name, const char *new_name, struct error *err)
{
	if (!find_trace(folder_fd, name, err) || !folder_check_name(new_name, err))
		return false;
	if (!strcmp(name, new_name))
		return true;
	SCOPED(mem) char *notes = notes_name(name);
	SCOPED(mem) char *new_notes = notes_name(new_name);
	// A stranger's text file would become the trace's notes, and be deleted with it.
	const char *const wanted[] = {new_name, new_notes};
	for (size_t i = 0; i < COUNT_OF(wanted); i++)
		if (!fstatat(folder_fd, wanted[i], &(struct stat){0}, AT_SYMLINK_NOFOLLOW))
			return fail_usage(err, "%s exists already: choose another name", wanted[i]);
	if (!move(folder_fd, name, new_name, err))
		return false;
	if (!has_file(folder_fd, notes) || move(folder_fd, notes, new_notes, err))
		return true;
	move(folder_fd, new_name, name, &(struct error){0});
	return false;
}

bool folder_delete(int folder_fd, const char *name, struct error *err)
{
	if (!find_trace(folder_fd, name, err))
		return false;
	if (unlinkat(folder_fd, name, 0))
		return fail_os(err, "deleting %s", name);
	SCOPED(mem) char *notes = notes_name(name);
	return !has_file(folder_fd, notes) || !unlinkat(folder_fd, notes, 0) || fail_os(err, "deleting %s", notes);
}

bool mapped_file_init(struct mapped_file *file, int fd, struct error *err)
{
	struct stat status;
	if (fstat(fd, &status))
		return fail_os(err, "mapping it");
	const void *bytes = status.st_size ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
	if (bytes == MAP_FAILED)
		return fail_os(err, "mapping it");
	file->bytes = cursor_over(bytes, status.st_size);
	return true;
}

void mapped_file_cleanup(struct mapped_file *file)
{
	if (file->bytes.left)
		munmap((void *)file->bytes.at, file->bytes.left);
}
