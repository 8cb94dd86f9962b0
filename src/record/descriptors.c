#include "record/descriptors.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
	FEW_DESCRIPTORS = 8
};

void descriptors_keep_only(const int *kept, size_t count)
{
	unsigned from = 0;
	for (size_t i = 0; i < count; from = kept[i++] + 1)
		if (from < (unsigned)kept[i])
			close_range(from, kept[i] - 1, 0);
	close_range(from, ~0U, 0);
}

static int compare_descriptors(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

// Leaves a process that holds the descriptors until `gate` reads as ended. It is a grandchild, so nobody has to wait.
static void leave_holder(struct descriptors *descriptors, int gate)
{
	vec_sort(descriptors, compare_descriptors);
	pid_t child = fork();
	if (!child) {
		prctl(PR_SET_NAME, "wholetrace-end");
		descriptors_keep_only(descriptors->items, descriptors->count);
		if (!_Fork())
			TEMP_FAILURE_RETRY(read(gate, &(char){0}, 1));
		_exit(0);
	}
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

void descriptors_let_go(struct descriptors *descriptors)
{
	int gate[2] = {-1, -1};
	if (descriptors->count > FEW_DESCRIPTORS && !pipe2(gate, O_CLOEXEC)) {
		vec_push(descriptors, gate[0]);
		leave_holder(descriptors, gate[0]);
	}
	VEC_FOR(fd, descriptors)
		close(*fd);
	fd_cleanup(&gate[1]);
	vec_free(descriptors);
}
