#include "control/outfile.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/fd_path.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/pipe.h"

enum {
	MOST_PARTIALS = 100
};

static char *partial_path(const char *path, int number)
{
	return number == 1 ? mem_printf("%s.partial", path) : mem_printf("%s.partial%d", path, number);
}

static bool create(struct outfile *output, char *path)
{
	free(EXCHANGE(output->written_path, path));
	output->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (output->fd >= 0)
		fchmod(output->fd, 0600); // whatever the umask
	return output->fd >= 0;
}

static bool fail_creating(const char *path, const struct invoker *invoker, struct error *err)
{
	return fail_os(err, "creating %s%s", path,
	               invoker->elevated && errno == EACCES ? " as the user who ran sudo" : "");
}

static bool is_trusted(const struct stat *status, const struct invoker *invoker)
{
	return !status->st_uid || status->st_uid == invoker->uid;
}

// Its owner could point it at anything that we may write, which for root is everything.
static bool check_link(const char *path, const struct invoker *invoker, struct error *err)
{
	struct stat link;
	return invoker->uid || lstat(path, &link) || !S_ISLNK(link.st_mode) || is_trusted(&link, invoker) ||
	       fail(err, "%s is another user's symbolic link, which root does not write through", path);
}

static bool check_owner(const struct outfile *output, const struct stat *status, struct error *err)
{
	return is_trusted(status, &output->invoker) ||
	       fail(err, "%s belongs to another user, who could read the trace", output->path);
}

static bool open_stream(struct outfile *output, const struct stat *status, struct error *err)
{
	if (S_ISDIR(status->st_mode))
		return fail(err, "%s is a folder: name a file with -o", output->path);
	if (S_ISREG(status->st_mode))
		return fail(err, "%s is a symbolic link: name the file that it points to", output->path);
	if (!S_ISCHR(status->st_mode) && !S_ISFIFO(status->st_mode))
		return fail(err, "%s is neither a file nor a pipe", output->path);
	// Before opening too, which waits for a pipe's reader.
	if (!check_link(output->path, &output->invoker, err) || !check_owner(output, status, err))
		return false;
	SCOPED(fd) int fd = open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	struct stat opened;
	if (fd < 0 || fstat(fd, &opened))
		return fail_os(err, "opening %s", output->path);
	if (opened.st_dev != status->st_dev || opened.st_ino != status->st_ino)
		return fail(err, "%s was replaced while it was being opened", output->path);
	if (!check_owner(output, &opened, err))
		return false;
	if (isatty(fd))
		return fail(err, "%s is a terminal, and a trace is not text: name a file with -o", output->path);
	free(MOVE(output->written_path));
	output->fd = MOVE_FD(fd);
	return true;
}

static bool open_as_user(struct outfile *output, struct error *err)
{
	const char *path = output->path;
	if (create(output, mem_strdup(path)))
		return true;
	struct stat status;
	if (errno != EEXIST || lstat(path, &status))
		return fail_creating(path, &output->invoker, err);
	if (!S_ISREG(status.st_mode))
		return stat(path, &status) ? fail_os(err, "following the link %s", path)
		                           : open_stream(output, &status, err);
	if (output->invoker.uid && status.st_uid != output->invoker.uid)
		return fail(err, "%s belongs to another user: name a different file with -o", path);
	// An earlier partial file is a trace too, so it stays.
	for (int number = 1; number <= MOST_PARTIALS; number++) {
		if (create(output, partial_path(path, number)))
			return true;
		if (errno != EEXIST)
			break;
	}
	return fail_creating(output->written_path, &output->invoker, err);
}

bool outfile_open(const char *path, const struct invoker *invoker, struct outfile *output, struct error *err)
{
	*output = (struct outfile){.fd = -1, .path = path, .invoker = *invoker};
	invoker_enter_files(invoker);
	bool opened = open_as_user(output, err);
	invoker_leave_files();
	return opened;
}

static bool describe(int fd, struct statx *status)
{
	return !statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_MNT_ID, status);
}

// Goes over from the open file to one without a name, if that can later take its place unnoticed.
static void go_unnamed(struct outfile *output, bool was_created)
{
	const char *path = output->written_path ? output->written_path : output->path;
	SCOPED(mem) char *folder = mem_printf("%.*s.", (int)(basename(path) - path), path);
	struct statx old, fresh;
	if (!describe(output->fd, &old) || !S_ISREG(old.stx_mode) || old.stx_nlink != 1)
		return;
	invoker_enter_files(&output->invoker);
	SCOPED(fd) int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	output->is_unnamed = fd >= 0 && !access(fd_path(fd).text, F_OK) && describe(fd, &fresh) &&
	                     fresh.stx_uid == old.stx_uid && fresh.stx_gid == old.stx_gid &&
	                     fresh.stx_mnt_id == old.stx_mnt_id && !fchmod(fd, old.stx_mode & ACCESSPERMS) &&
	                     (!was_created || !unlink(path));
	invoker_leave_files();
	if (!output->is_unnamed)
		return;
	fd = EXCHANGE(output->fd, fd);
	free(EXCHANGE(output->written_path, mem_strdup(output->path)));
}

bool outfile_open_unnamed(const char *path, const struct invoker *invoker, struct outfile *output, struct error *err)
{
	if (!outfile_open(path, invoker, output, err))
		return false;
	go_unnamed(output, true);
	return true;
}

// A link cannot replace a file, so then it is made beside that.
static bool give_name(struct outfile *output, struct error *err)
{
	invoker_enter_files(&output->invoker);
	for (int number = 1;; number++) {
		output->is_unnamed =
		        linkat(AT_FDCWD, fd_path(output->fd).text, AT_FDCWD, output->written_path, AT_SYMLINK_FOLLOW);
		if (!output->is_unnamed || errno != EEXIST || number > MOST_PARTIALS)
			break;
		free(EXCHANGE(output->written_path, partial_path(output->path, number)));
	}
	invoker_leave_files();
	return !output->is_unnamed || fail_creating(output->written_path, &output->invoker, err);
}

bool outfile_open_report(const char *path, struct outfile *output, struct error *err)
{
	struct invoker invoker;
	if (!invoker_find(&invoker, err))
		return false;
	const int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
	invoker_enter_files(&invoker);
	int fd = open(path, flags | O_EXCL, 0666);
	bool was_created = fd >= 0;
	if (!was_created)
		fd = open(path, flags | O_NOFOLLOW, 0666);
	bool is_link = fd < 0 && errno == ELOOP, is_allowed = !is_link || check_link(path, &invoker, err);
	if (is_link && is_allowed)
		fd = open(path, flags, 0666);
	invoker_leave_files();
	if (fd < 0)
		return is_allowed && fail_creating(path, &invoker, err);
	*output = (struct outfile){fd, path, was_created ? mem_strdup(path) : NULL, invoker, .hasty = true};
	if (!is_link)
		go_unnamed(output, was_created);
	return true;
}

// An older file that is written in place is cut only once there is something to put there.
static bool cut_in_place(const struct outfile *output, bool is_whole)
{
	struct stat status;
	off_t written = lseek(output->fd, 0, SEEK_CUR);
	return (!is_whole && written <= 0) || fstat(output->fd, &status) || !S_ISREG(status.st_mode) ||
	       !ftruncate(output->fd, is_whole ? written : 0);
}

bool outfile_close_report(struct outfile *output, bool is_whole, struct error *err)
{
	if (!output->written_path && (!cut_in_place(output, is_whole) || close(MOVE_FD(output->fd))) && is_whole)
		is_whole = fail_os(err, "writing %s", output->path);
	is_whole = is_whole && outfile_commit(output, err);
	outfile_discard(output);
	outfile_cleanup(output);
	*output = (struct outfile){.fd = -1};
	return is_whole;
}

bool outfile_make_folder(const char *path, mode_t mode, struct error *err)
{
	struct invoker invoker;
	if (!invoker_find(&invoker, err))
		return false;
	invoker_enter_files(&invoker);
	bool exists = !mkdir(path, mode) || errno == EEXIST;
	invoker_leave_files();
	return exists || fail_creating(path, &invoker, err);
}

bool outfile_try(const char *path, const struct invoker *invoker, struct error *err)
{
	struct stat status;
	if (!stat(path, &status) && S_ISFIFO(status.st_mode))
		return true;
	SCOPED(outfile) struct outfile output;
	bool opened = outfile_open(path, invoker, &output, err);
	outfile_discard(&output);
	return opened;
}

bool outfile_copy(struct outfile *output, int from_fd, struct error *err)
{
	char bytes[64 << 10];
	ssize_t size;
	for (off_t offset = 0; (size = pread(from_fd, bytes, sizeof(bytes), offset)) > 0; offset += size)
		if (!(output->written_path ? file_write : pipe_write)(output->fd, bytes, size))
			return fail_os(err, "writing %s", output->path);
	return !size || fail_os(err, "reading the trace");
}

bool outfile_move_into(struct outfile *output, const char *from_path, int from_fd, struct error *err)
{
	invoker_enter_files(&output->invoker);
	bool renamed = output->written_path && !fdatasync(from_fd) && !rename(from_path, output->path);
	invoker_leave_files();
	if (renamed && strcmp(output->written_path, output->path) != 0)
		outfile_discard(output);
	if (renamed) {
		free(MOVE(output->written_path));
		return true;
	}
	if (!outfile_copy(output, from_fd, err))
		return false;
	if (output->written_path && fdatasync(output->fd))
		return fail_os(err, "writing %s", output->written_path);
	if (!outfile_commit(output, err))
		return false;
	invoker_enter_files(&output->invoker);
	unlink(from_path);
	invoker_leave_files();
	return true;
}

bool outfile_commit(struct outfile *output, struct error *err)
{
	if (!output->written_path)
		return true;
	if (output->is_unnamed && !give_name(output, err))
		return false;
	bool replaces = strcmp(output->written_path, output->path) != 0;
	// Some file systems report a full disk only now, and the old trace must not give way to one that a crash can
	// lose.
	if ((replaces && !output->hasty && fdatasync(output->fd)) || close(MOVE_FD(output->fd)))
		return fail_os(err, "writing %s", output->written_path);
	invoker_enter_files(&output->invoker);
	bool in_place = !replaces || !rename(output->written_path, output->path);
	invoker_leave_files();
	if (!in_place)
		return fail_os(err, "renaming %s to %s", output->written_path, output->path);
	free(MOVE(output->written_path));
	return true;
}

void outfile_discard(struct outfile *output)
{
	if (!output->written_path || output->fd < 0 || output->is_unnamed)
		return;
	invoker_enter_files(&output->invoker);
	unlink(output->written_path);
	invoker_leave_files();
}

void outfile_cleanup(struct outfile *output)
{
	fd_cleanup(&output->fd);
	free(output->written_path);
}

// Links stay, since those of /proc/PID lead where no other path does.
char *outfile_whole_path(const char *path)
{
	SCOPED(mem) char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
	if (!folder)
		return mem_strdup(path);
	if (!strcmp(path, "."))
		return MOVE(folder);
	return mem_printf("%s%s%s", folder, folder[1] ? "/" : "", starts_with(path, "./") ? path + 2 : path);
}

bool outfile_is_same(const char *path, const char *whole_path)
{
	SCOPED(mem) char *whole = outfile_whole_path(path);
	struct stat one, other;
	return !strcmp(whole, whole_path) || (!stat(path, &one) && !stat(whole_path, &other) &&
	                                      one.st_dev == other.st_dev && one.st_ino == other.st_ino);
}

char *outfile_unused_path(const char *path, const char *joint, unsigned *number)
{
	const char *extension = strrchr(basename(path), '.');
	int stem_length = (int)(extension ? (size_t)(extension - path) : strlen(path));
	for (;; ++*number) {
		SCOPED(mem)
		char *candidate =
		        *number == 1 ? mem_strdup(path)
		                     : mem_printf("%.*s%s%u%s", stem_length, path, joint, *number, path + stem_length);
		if (lstat(candidate, &(struct stat){0}))
			return MOVE(candidate);
	}
}

char *outfile_dated_path(const char *folder, const char *name)
{
	char date[32];
	struct tm parts;
	strftime(date, sizeof(date), "%Y-%m-%d_%H-%M-%S", localtime_r(&(time_t){time(NULL)}, &parts));
	SCOPED(mem) char *path = mem_printf("%s%s%s_%s.wtr", folder ? folder : "", folder ? "/" : "", date, name);
	return outfile_unused_path(path, "_", &(unsigned){1});
}
