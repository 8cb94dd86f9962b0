#include "record/uprobes/program_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/idmap.h"
#include "base/parse.h"
#include "control/invoker.h"
#include "record/tasks.h"

enum {
	MOST_INTERPRETERS = 4,
	FIRST_LINE_BYTES = 256,
	MOST_LISTING_BYTES = 1 << 20
};

struct mapped_link mapped_link(uint32_t pid, uint64_t start, uint64_t end)
{
	struct mapped_link link;
	snprintf(link.path, sizeof(link.path), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
	return link;
}

bool program_files_add_path(struct program_files *files, const char *path, struct error *err)
{
	struct invoker invoker;
	if (!invoker_find(&invoker, err))
		return false;
	invoker_enter_files(&invoker);
	SCOPED(mem) char *real_path = realpath(path, NULL);
	int fd = real_path ? file_open_regular(AT_FDCWD, real_path) : -1;
	invoker_leave_files();
	if (fd < 0)
		return fail_os(err, "opening %.300s", path);
	vec_push(files, (struct program_file){MOVE(real_path), fd, -1});
	return true;
}

// The caller frees it.
static char *find_program(const char *name)
{
	const char *variable = getenv("PATH");
	SCOPED(mem) char *folders = mem_strdup(variable ? variable : "/bin:/usr/bin");
	for (char *rest = folders, *folder; !strchr(name, '/') && (folder = strsep(&rest, ":"));) {
		SCOPED(mem) char *path = mem_printf("%s/%s", *folder ? folder : ".", name);
		SCOPED(fd) int fd = access(path, X_OK) ? -1 : file_open_regular(AT_FDCWD, path);
		if (fd >= 0)
			return MOVE(path);
	}
	return mem_strdup(name);
}

// What a script's first line runs, or NULL. The caller frees it.
static char *interpreter_of(int fd)
{
	char line[FIRST_LINE_BYTES] = "", *rest;
	if (pread(fd, line, sizeof(line) - 1, 0) < 2 || !starts_with(line, "#!"))
		return NULL;
	line[strcspn(line, "\r\n")] = '\0';
	const char *word = strtok_r(line + 2, " \t", &rest);
	while (word && (!strcmp(basename(word), "env") || *word == '-'))
		word = strtok_r(NULL, " \t", &rest);
	return word ? find_program(word) : NULL;
}

// Only the loader knows where it will look. It runs as the user, since the program is not to be trusted.
static void ask_loader(const char *path, struct buffer *listing)
{
	struct invoker invoker;
	struct error err;
	int ends[2];
	if (!invoker_find(&invoker, &err) || pipe2(ends, O_CLOEXEC))
		return;
	SCOPED(fd) int answer = ends[0];
	pid_t child = fork();
	if (!child) {
		if (dup2(ends[1], STDOUT_FILENO) >= 0 && dup2(ends[1], STDERR_FILENO) >= 0 &&
		    invoker_become(&invoker, &err))
			execl("/usr/bin/ldd", "ldd", path, NULL);
		_exit(1);
	}
	close(ends[1]);
	file_read_rest(answer, listing, MOST_LISTING_BYTES);
	close(MOVE_FD(answer));
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

// Each line ends with "PATH (0xADDRESS)".
static void add_libraries(struct program_files *files, const char *program)
{
	SCOPED(buffer) struct buffer listing = {0};
	ask_loader(program, &listing);
	for (char *rest = buffer_text(&listing), *line; (line = strsep(&rest, "\n"));) {
		char *arrow = strstr(line, " => "), *path = arrow ? arrow + 4 : line + strspn(line, "\t ");
		char *end = strrchr(path, '(');
		if (!end || end == path || !strchr(path, '/'))
			continue;
		end[-1] = '\0';
		program_files_add_path(files, path, &(struct error){0});
	}
}

bool program_files_add_command(struct program_files *files, const char *program, struct error *err)
{
	SCOPED(mem) char *path = find_program(program);
	for (int round = 0; path && round <= MOST_INTERPRETERS; round++) {
		if (!program_files_add_path(files, path, err))
			return false;
		struct program_file file = files->items[files->count - 1];
		free(EXCHANGE(path, interpreter_of(file.fd)));
		if (!path)
			add_libraries(files, file.path);
	}
	return true;
}

static bool is_new(struct idmap *seen, const struct mapping_notice *notice)
{
	uint32_t *slot = idmap_slot(seen, check_add(check_add(1, notice->device), notice->inode));
	return !EXCHANGE(*slot, 1);
}

static bool add_process(struct program_files *files, pid_t pid, struct idmap *seen)
{
	SCOPED(buffer) struct buffer maps = {0};
	if (!proc_read(pid, "maps", &maps, 1 << 30))
		return false;
	SCOPED(mem) char *root = mem_printf("/proc/%d/root", pid);
	struct mapping_notice notice;
	for (char *rest = buffer_text(&maps); maps_next(&rest, &notice);) {
		if (*notice.path != '/' || (files->wants && !files->wants(files->context, basename(notice.path))) ||
		    !is_new(seen, &notice))
			continue;
		SCOPED(fd) int root_fd = open(root, O_PATH | O_CLOEXEC);
		int fd = file_open_regular(AT_FDCWD, mapped_link(pid, notice.start, notice.start + notice.size).path);
		// Only root may follow those links.
		if (fd < 0 && geteuid())
			fd = file_open_regular(root_fd, notice.path);
		if (fd >= 0)
			vec_push(files, (struct program_file){mem_strdup(notice.path), fd, MOVE_FD(root_fd)});
	}
	return true;
}

bool program_files_add_process(struct program_files *files, pid_t pid, struct error *err)
{
	SCOPED(idmap) struct idmap seen = {0};
	return add_process(files, pid, &seen) ||
	       (errno == ENOENT ? fail(err, "there is no process %d", pid)
	                        : fail_os(err, "reading the mappings of process %d", pid));
}

void program_files_add_machine(struct program_files *files)
{
	SCOPED(idmap) struct idmap seen = {0};
	DIR *folder = opendir("/proc");
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (pid > 0 && pid != getpid())
			add_process(files, pid, &seen);
	}
	if (folder)
		closedir(folder);
}

void program_files_cleanup(struct program_files *files)
{
	VEC_FOR(file, files) {
		free(file->path);
		fd_cleanup(&file->fd);
		fd_cleanup(&file->root_fd);
	}
	vec_free(files);
}
