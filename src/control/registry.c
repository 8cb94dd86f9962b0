#include "control/registry.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file.h"

#define STATUS_SUFFIX ".status"
#define SOCKET_SUFFIX ".socket"
#define PARKED_SUFFIX ".parked" // not that of a trace, which the folder may hold too
#define MEMO_SUFFIX ".memo"
#define DRAFT_SUFFIX ".draft"
#define TRACE_SUFFIX ".wtr"

struct entry_name {
	char text[LONGEST_RECORDING_NAME + 16];
};

static struct entry_name entry(const char *name, const char *suffix)
{
	struct entry_name entry;
	snprintf(entry.text, sizeof(entry.text), "%.*s%s", LONGEST_RECORDING_NAME, name, suffix);
	return entry;
}

bool registry_check_name(const char *name, struct error *err)
{
	size_t length = 0;
	while (isalnum((unsigned char)name[length]) || (length && name[length] && strchr("._-", name[length])))
		length++;
	if (length > strlen(TRACE_SUFFIX) && !strcmp(name + strlen(name) - strlen(TRACE_SUFFIX), TRACE_SUFFIX))
		return fail_usage(
		        err, "'%.100s' stands where a recording's name goes: to name a file, put -o before it", name);
	return (length && !name[length] && length <= LONGEST_RECORDING_NAME) ||
	       fail_usage(err,
	                  "'%.100s' cannot name a recording: use up to %d letters, digits, and . _ - after the first",
	                  name, LONGEST_RECORDING_NAME);
}

bool registry_open(int *folder_fd_out, struct error *err)
{
	const char *path = secure_getenv("WHOLETRACE_RUNTIME_DIR");
	if (!path || !*path)
		path = "/run/wholetrace";
	if (geteuid())
		return fail(err, "only root can reach recordings: run the same command with sudo");
	if (mkdir(path, 0700) && errno != EEXIST)
		return fail_os(err, "creating %s", path);
	struct stat status;
	if (!lstat(path, &status) && S_ISLNK(status.st_mode) && status.st_uid)
		return fail(err, "%s is another user's link: it must be a folder of root's, with mode 0700", path);
	SCOPED(fd) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status))
		return fail_os(err, "opening %s", path);
	if (status.st_uid || status.st_mode & (S_IWGRP | S_IWOTH))
		return fail(err, "%s is open to other users: it must be root's, with mode 0700", path);
	*folder_fd_out = MOVE_FD(fd);
	return true;
}

static void list_names(int folder_fd, const char *wanted_suffix, struct name_list *names)
{
	struct dirent **entries = NULL;
	int count = scandirat(folder_fd, ".", &entries, NULL, alphasort);
	for (int i = 0; i < count; i++) {
		SCOPED(mem) struct dirent *found = entries[i];
		char *suffix = strrchr(found->d_name, '.');
		if (!suffix || strcmp(suffix, wanted_suffix) != 0)
			continue;
		*suffix = '\0';
		if (registry_check_name(found->d_name, &(struct error){0}))
			vec_push(names, mem_strdup(found->d_name));
	}
	free(entries);
}

void registry_list(int folder_fd, struct name_list *names)
{
	list_names(folder_fd, STATUS_SUFFIX, names);
}

bool registry_read(int folder_fd, const char *name, struct recording_status *status_out)
{
	SCOPED(fd) int fd = openat(folder_fd, entry(name, STATUS_SUFFIX).text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
	struct flock lock = {.l_type = F_WRLCK};
	if (fd < 0 || fcntl(fd, F_GETLK, &lock))
		return false;
	if (!file_read_at(fd, status_out, sizeof(*status_out), 0) || status_out->version != PROTOCOL_VERSION)
		*status_out = (struct recording_status){.state = RECORDING_STARTING};
	SET_TEXT(status_out->name, name);
	// A recording that ended in order removed its status while it still had the lock.
	struct stat file;
	if (fstat(fd, &file) || !file.st_nlink)
		return false;
	status_out->pid = lock.l_type == F_UNLCK ? 0 : lock.l_pid;
	if (lock.l_type == F_UNLCK && status_out->state != RECORDING_ENDED)
		status_out->state = RECORDING_CRASHED;
	return true;
}

// Through the descriptor, since the folder's own path may be longer than an address can be.
struct sockaddr_un registry_address(int folder_fd, const char *name)
{
	struct sockaddr_un address = {AF_UNIX};
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", folder_fd,
	         entry(name, SOCKET_SUFFIX).text);
	return address;
}

int registry_open_parked(int folder_fd, const char *name, int flags)
{
	return openat(folder_fd, entry(name, PARKED_SUFFIX).text, flags | O_CLOEXEC | O_NOFOLLOW, 0600);
}

bool registry_write_memo(int folder_fd, const char *name, const void *bytes, size_t size, struct error *err)
{
	struct entry_name draft = entry(name, DRAFT_SUFFIX);
	SCOPED(fd) int fd = openat(folder_fd, draft.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
	return (fd >= 0 && file_write(fd, bytes, size) &&
	        !renameat(folder_fd, draft.text, folder_fd, entry(name, MEMO_SUFFIX).text)) ||
	       fail_os(err, "writing in the runtime folder");
}

bool registry_read_memo(int folder_fd, const char *name, void *bytes, size_t size)
{
	SCOPED(fd) int fd = openat(folder_fd, entry(name, MEMO_SUFFIX).text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
	struct stat file;
	return fd >= 0 && !fstat(fd, &file) && (size_t)file.st_size == size && file_read_at(fd, bytes, size, 0);
}

void registry_remove_memo(int folder_fd, const char *name)
{
	unlinkat(folder_fd, entry(name, MEMO_SUFFIX).text, 0);
}

void registry_list_memos(int folder_fd, struct name_list *names)
{
	list_names(folder_fd, MEMO_SUFFIX, names);
}

// A command that clears a leftover has the lock for a moment.
static bool lock_status(int fd)
{
	enum {
		TRIES = 5,
		PAUSE_US = 10000
	};
	for (int i = 0; i < TRIES; i++) {
		if (!fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}))
			return true;
		usleep(PAUSE_US);
	}
	return false;
}

bool claim_take(int folder_fd, const char *name, struct claim *claim, struct error *err)
{
	for (;;) {
		SCOPED(fd)
		int fd = openat(folder_fd, entry(name, STATUS_SUFFIX).text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
		                0600);
		struct stat status;
		if (fd < 0)
			return fail_os(err, "registering the recording '%s'", name);
		if (!lock_status(fd) || fstat(fd, &status)) {
			fail(err, "a recording named '%s' is running: stop or cancel it, or give this one another name",
			     name);
			err->os_code = EBUSY;
			return false;
		}
		if (!status.st_nlink) // its last holder has just removed it
			continue;
		*claim = (struct claim){.held = true, .folder_fd = folder_fd, .status_fd = MOVE_FD(fd)};
		SET_TEXT(claim->name, name);
		unlinkat(folder_fd, entry(name, SOCKET_SUFFIX).text, 0);
		return true;
	}
}

bool claim_write(const struct claim *claim, const struct recording_status *status)
{
	return claim->held && pwrite(claim->status_fd, status, sizeof(*status), 0) == sizeof(*status);
}

void claim_leave(struct claim *claim)
{
	if (!EXCHANGE(claim->held, false))
		return;
	unlinkat(claim->folder_fd, entry(claim->name, SOCKET_SUFFIX).text, 0);
	close(claim->status_fd);
}

void claim_cleanup(struct claim *claim)
{
	if (!EXCHANGE(claim->held, false))
		return;
	// The status goes last, since that frees the name.
	static const char *const suffixes[] = {SOCKET_SUFFIX, PARKED_SUFFIX, STATUS_SUFFIX};
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		unlinkat(claim->folder_fd, entry(claim->name, suffixes[i]).text, 0);
	close(claim->status_fd);
}
