#include "control/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/mem.h"

static bool create(struct output *output, char *path)
{
	free(EXCHANGE(output->written_path, path));
	output->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (output->fd >= 0)
		fchmod(output->fd, 0600); // whatever the umask
	return output->fd >= 0;
}

static bool open_stream(struct output *output, const struct stat *status, struct error *err)
{
	if (S_ISDIR(status->st_mode))
		return fail(err, "%s is a folder: name a file with -o", output->path);
	if (S_ISREG(status->st_mode))
		return fail(err, "%s is a symbolic link: name the file that it points to", output->path);
	if (!S_ISCHR(status->st_mode) && !S_ISFIFO(status->st_mode))
		return fail(err, "%s is neither a file nor a pipe", output->path);
	SCOPED(fd) int fd = open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	struct stat opened;
	if (fd < 0 || fstat(fd, &opened))
		return fail_os(err, "opening %s", output->path);
	if (opened.st_mode != status->st_mode || (opened.st_uid && opened.st_uid != output->invoker.uid))
		return fail(err, "%s belongs to another user, who could read the trace", output->path);
	if (isatty(fd))
		return fail(err, "%s is a terminal, and a trace is not text: name a file with -o", output->path);
	free(MOVE(output->written_path));
	output->fd = MOVE_FD(fd);
	return true;
}

static bool open_as_user(struct output *output, struct error *err)
{
	enum {
		MOST_PARTIALS = 100
	};
	const char *path = output->path;
	if (create(output, mem_strdup(path)))
		return true;
	struct stat status;
	if (errno != EEXIST || lstat(path, &status))
		return fail_os(err, "creating %s", path);
	if (!S_ISREG(status.st_mode))
		return stat(path, &status) ? fail_os(err, "following the link %s", path)
		                           : open_stream(output, &status, err);
	if (output->invoker.uid && status.st_uid != output->invoker.uid)
		return fail(err, "%s belongs to another user: name a different file with -o", path);
	// An earlier partial file is a trace too, so it stays.
	for (int number = 1; number <= MOST_PARTIALS; number++) {
		if (create(output,
		           number == 1 ? mem_printf("%s.partial", path) : mem_printf("%s.partial%d", path, number)))
			return true;
		if (errno != EEXIST)
			break;
	}
	return fail_os(err, "creating %s", output->written_path);
}

bool output_open(const char *path, const struct invoker *invoker, struct output *output, struct error *err)
{
	*output = (struct output){.fd = -1, .path = path, .invoker = *invoker};
	invoker_enter_files(invoker);
	bool opened = open_as_user(output, err);
	invoker_leave_files();
	return opened;
}

bool output_commit(struct output *output, struct error *err)
{
	if (!output->written_path)
		return true;
	bool replaces = strcmp(output->written_path, output->path) != 0;
	// Some file systems report a full disk only now, and the old trace must not give way to one that a crash can
	// lose.
	if ((replaces && fdatasync(output->fd)) || close(MOVE_FD(output->fd)))
		return fail_os(err, "writing %s", output->written_path);
	invoker_enter_files(&output->invoker);
	bool in_place = !replaces || !rename(output->written_path, output->path);
	invoker_leave_files();
	if (!in_place)
		return fail_os(err, "renaming %s to %s", output->written_path, output->path);
	free(MOVE(output->written_path));
	return true;
}

void output_discard(struct output *output)
{
	if (!output->written_path || output->fd < 0)
		return;
	invoker_enter_files(&output->invoker);
	unlink(output->written_path);
	invoker_leave_files();
}

void output_cleanup(struct output *output)
{
	fd_cleanup(&output->fd);
	free(output->written_path);
}
