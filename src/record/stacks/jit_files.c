#include "record/stacks/jit_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "record/clock.h"

enum {
	MOST_ANCESTORS = 4
};

void jit_files_init(struct jit_files *files, int tmp_fd)
{
	*files = (struct jit_files){.tmp_fd = tmp_fd, .own = {.dump_fd = -1, .until_ns = UINT64_MAX}};
}

static void add_ancestor(struct jit_files *files, struct jit_author author)
{
	author.dump_fd = fcntl(author.dump_fd, F_DUPFD_CLOEXEC, 0);
	vec_push(&files->ancestors, author);
}

void jit_files_inherit(struct jit_files *files, const struct jit_files *parent, int64_t fork_ns)
{
	for (size_t i = 0; i < MIN(parent->ancestors.count, MOST_ANCESTORS - 1); i++)
		add_ancestor(files, parent->ancestors.items[i]);
	struct jit_author author = parent->own;
	author.until_ns = fork_ns + clock_ns(CLOCK_MONOTONIC) - probe_clock_ns();
	add_ancestor(files, author);
}

struct jit_files jit_files_copy(const struct jit_files *files)
{
	struct jit_files copy = {fcntl(files->tmp_fd, F_DUPFD_CLOEXEC, 0), files->own};
	copy.own.dump_fd = fcntl(files->own.dump_fd, F_DUPFD_CLOEXEC, 0);
	VEC_FOR(ancestor, &files->ancestors)
		add_ancestor(&copy, *ancestor);
	return copy;
}

// Anyone can write in /tmp, and a map may be left over from an earlier process with the same id.
static int open_perf_map(const struct jit_files *files, int root_fd, const struct jit_author *author)
{
	char path[40];
	snprintf(path, sizeof(path), "%s/perf-%u.map", files->tmp_fd < 0 ? "/tmp" : "", author->own_pid);
	SCOPED(fd) int fd = file_open_regular(files->tmp_fd < 0 ? root_fd : files->tmp_fd, path);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) || status.st_uid != author->uid)
		return -1;
	int64_t modified_s = MIN(MAX(status.st_mtim.tv_sec, 0), UINT32_MAX); // its owner can set any
	int64_t age_ns = clock_ns(CLOCK_REALTIME) - (modified_s * NS_PER_S + status.st_mtim.tv_nsec);
	// File times come from a clock that lags by up to a tick.
	return age_ns <= probe_clock_ns() - author->start_ns + 20 * NS_PER_MS ? MOVE_FD(fd) : -1;
}

struct author_filter {
	const struct jit_request *request;
	uint64_t until_ns;
};

static void pass_if_in_time(void *context, const struct jit_entry *entry)
{
	const struct author_filter *filter = context;
	if (entry->monotonic_ns <= filter->until_ns)
		filter->request->on_entry(filter->request->context, entry);
}

// A file that is damaged part of the way through still gives the names before that point.
static void read_author(const struct jit_files *files, int root_fd, const struct jit_author *author,
                        const struct jit_request *request)
{
	struct author_filter filter = {request, author->until_ns};
	struct jit_request filtered = {request->addresses, request->address_count, pass_if_in_time, &filter};
	struct error ignored;
	SCOPED(fd) int map_fd = open_perf_map(files, root_fd, author);
	if (map_fd >= 0)
		jit_read_perf_map(map_fd, &filtered, &ignored);
	if (author->dump_fd >= 0)
		jit_read_dump(author->dump_fd, &filtered, &ignored);
}

void jit_files_read(const struct jit_files *files, int root_fd, const struct jit_request *request)
{
	VEC_FOR(ancestor, &files->ancestors)
		read_author(files, root_fd, ancestor, request);
	read_author(files, root_fd, &files->own, request);
}

void jit_files_cleanup(struct jit_files *files)
{
	VEC_FOR(ancestor, &files->ancestors)
		fd_cleanup(&ancestor->dump_fd);
	vec_free(&files->ancestors);
	fd_cleanup(&files->tmp_fd);
	fd_cleanup(&files->own.dump_fd);
	files->tmp_fd = files->own.dump_fd = -1;
}
