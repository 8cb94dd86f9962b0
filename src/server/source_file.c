#include "server/source_file.h"

#include <fcntl.h>
#include <limits.h>
#include <strings.h>

#include "base/fd_path.h"
#include "base/file.h"
#include "base/parse.h"
#include "symbols/rename.h"

enum {
	LARGEST_SOURCE_BYTES = 32 << 20
};

static bool is_source_name(const char *path)
{
	static const char *const endings[] = {"c",   "h",   "cc",  "cpp", "cxx", "c++", "hh",  "hpp", "hxx", "h++",
	                                      "inc", "inl", "ipp", "tcc", "s",   "asm", "rs",  "go",  "zig", "d",
	                                      "m",   "mm",  "f",   "f90", "f95", "cu",  "cuh", "y",   "l",   "swift",
	                                      "ml",  "hs",  "nim", "adb", "ads", "pas", "pyx"};
	const char *dot = strrchr(path, '.');
	for (size_t i = 0; dot && i < COUNT_OF(endings); i++)
		if (!strcasecmp(dot + 1, endings[i]))
			return true;
	// The C++ library's headers have no ending.
	return starts_with(path, "/usr/include/");
}

// Asks the kernel which file is open, so that no link can stand in for it.
static bool is_source(int fd)
{
	char path[PATH_MAX] = {0};
	return readlink(fd_path(fd).text, path, sizeof(path) - 1) > 0 && is_source_name(path);
}

// The program may have been built elsewhere, so each ending of the path is tried, the longest first.
static int open_under(const char *folder, const char *path)
{
	SCOPED(fd) int root_fd = folder ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	int fd = -1;
	for (; root_fd >= 0 && fd < 0 && path && *path; path = strchr(path + 1, '/'))
		fd = file_open_regular(root_fd, path);
	return fd;
}

static bool is_confirmed(const struct model *model, const struct frame *frame, const char *path)
{
	const struct binary *binary = model_binary(model, frame->binary);
	struct rename_subject subject = {model_text(model, binary->name).text, model_text(model, binary->path).text,
	                                 model_text(model, binary->build_id).text};
	return binary->kind == CODE_ELF && renamer_confirms_source(model->renamer, &subject, frame->address, path);
}

bool source_file_read(const struct model *model, const struct frame *frame, const char *path, const char *folder,
                      struct buffer *text, struct error *err)
{
	if (strlen(path) >= PATH_MAX)
		return fail(err, "the file's name is too long");
	SCOPED(fd) int fd = open_under(folder, path);
	if (fd < 0 && is_confirmed(model, frame, path))
		fd = file_open_regular(AT_FDCWD, path);
	if (fd < 0)
		return fail(err, "the source of this build is not on this machine: name its folder with --source");
	if (!is_source(fd))
		return fail(err, "the file is not source code");
	if (!file_read_rest(fd, text, LARGEST_SOURCE_BYTES))
		return fail_os(err, "reading the file");
	return strlen(buffer_text(text)) == text->count || fail(err, "the file is not text");
}
