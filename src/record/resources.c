#include "record/resources.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "base/file.h"
#include "record/session.h"

// malloc_trim does not reach the top of a thread's heap, so free must release it. It leaves megabytes there once malloc
// has raised its thresholds by itself, or when a block in a fast bin lies in between.
static void keep_heaps_short(void)
{
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	mallopt(M_TRIM_THRESHOLD, 128 << 10);
	mallopt(M_MXFAST, 0);
}

// A recorder that waits its turn among hundreds of busy threads loses their events. Traced binaries are kept open.
void resources_claim(void)
{
	enum {
		EXPECTED_FILES = 16384
	};
	keep_heaps_short();
	setpriority(PRIO_PROCESS, 0, -20);
	prctl(PR_SET_NAME, RECORDER_NAME);
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) ||
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}))
		return;
	// Once there are threads, each doubling of the descriptor table stops the process for 10 ms or more.
	SCOPED(fd) int any_fd = open("/", O_PATH | O_CLOEXEC);
	SCOPED(fd) int last_fd = fcntl(any_fd, F_DUPFD_CLOEXEC, (int)MIN(files.rlim_max, EXPECTED_FILES) - 1);
}

uint64_t resources_resident_bytes(void)
{
	SCOPED(buffer) struct buffer sizes = {0};
	const char *second = file_read_path("/proc/self/statm", &sizes, 256) ? strchr(buffer_text(&sizes), ' ') : NULL;
	return second ? strtoull(second, NULL, 10) * sysconf(_SC_PAGESIZE) : 0;
}
