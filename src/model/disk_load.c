#include "model/disk_load.h"

struct issue {
	int64_t time_ns;
	size_t index;
};

struct sweep {
	struct disk_request *requests;
	struct idmap disk_numbers; // an index into `disks`, plus 1
	VEC(struct disk_state { int64_t outstanding, busy_until_ns, next_offset; }) disks;
	struct idmap last_of_file; // by disk and path: a request's index, plus 1
};

static int compare_issues(const void *left, const void *right)
{
	const struct issue *a = left, *b = right;
	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->index, b->index);
}

static struct disk_state *disk_of(struct sweep *sweep, const struct disk_request *request)
{
	uint32_t *number = idmap_slot(&sweep->disk_numbers, request->disk);
	if (!*number) {
		vec_push(&sweep->disks, (struct disk_state){.next_offset = MISSING});
		*number = (uint32_t)sweep->disks.count;
	}
	return &sweep->disks.items[*number - 1];
}

static bool counts_as_outstanding(const struct disk_request *request)
{
	return request->issue_ns != MISSING && request->end_ns > request->issue_ns && !request->is_merged;
}

static int64_t end_offset(const struct disk_request *request)
{
	return (int64_t)((uint64_t)request->offset + (uint64_t)request->size);
}

static void note_place(struct sweep *sweep, struct disk_state *disk, size_t index)
{
	struct disk_request *request = &sweep->requests[index];
	request->sequential = EXCHANGE(disk->next_offset, end_offset(request)) == request->offset;
	if (!request->path)
		return;
	uint32_t *slot = idmap_slot(&sweep->last_of_file, idmap_pair(request->disk, request->path));
	uint32_t last = EXCHANGE(*slot, (uint32_t)index + 1);
	request->sequential |= last && end_offset(&sweep->requests[last - 1]) == request->offset;
}

static void note_issue(struct sweep *sweep, size_t index)
{
	struct disk_request *request = &sweep->requests[index];
	struct disk_state *disk = disk_of(sweep, request);
	request->depth = MAX(disk->outstanding - request->is_merged, 0);
	disk->outstanding += counts_as_outstanding(request);
	if (request->offset != MISSING)
		note_place(sweep, disk, index);
	if (request->end_ns == MISSING)
		return;
	request->busy_ns = MAX(request->end_ns - MAX(request->issue_ns, disk->busy_until_ns), 0);
	disk->busy_until_ns = MAX(disk->busy_until_ns, request->end_ns);
}

void disk_load_find(struct disk_request *requests, size_t count)
{
	SCOPED(vec) VEC(struct issue) issues = {0};
	vec_reserve(&issues, count);
	for (size_t i = 0; i < count; i++) {
		requests[i].depth = requests[i].busy_ns = requests[i].sequential = MISSING;
		if (requests[i].issue_ns != MISSING)
			vec_push(&issues, (struct issue){requests[i].issue_ns, i});
	}
	vec_sort(&issues, compare_issues);

	struct sweep sweep = {requests};
	size_t ended = 0;
	VEC_FOR(issue, &issues) {
		for (; ended < count && requests[ended].end_ns <= issue->time_ns; ended++)
			disk_of(&sweep, &requests[ended])->outstanding -= counts_as_outstanding(&requests[ended]);
		note_issue(&sweep, issue->index);
	}
	idmap_cleanup(&sweep.disk_numbers);
	idmap_cleanup(&sweep.last_of_file);
	vec_free(&sweep.disks);
}
