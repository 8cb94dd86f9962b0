#include "record/uprobes/placements.h"

#include <fcntl.h>

#include "base/units.h"
#include "record/clock.h"
#include "record/job.h"
#include "record/probe/records/uprobes.h"

enum {
	MOST_LINKS = 16 << 10,
	MOST_RETRIES = 64,
	REFUSED_INSTRUCTION = 524 // the kernel's ENOTSUPP
};

struct placement {
	struct job *job;
	int program_fd, file_fd;
	pid_t pid;
	struct uprobe *uprobes;
	size_t count, link_count;
	unsigned retries;
	struct descriptors links;
	struct placement_outcome outcome;
	struct error error;
};

// One instruction that the kernel refuses fails a whole batch.
static void attach_range(struct placement *placement, const struct uprobe *uprobes, size_t count)
{
	struct error err;
	size_t before = placement->links.count;
	if (uprobes_attach(placement->program_fd, placement->file_fd, placement->pid, uprobes, count, &placement->links,
	                   &err) ||
	    err.os_code == ESRCH)
		return;
	if (count > 1 && (err.os_code == REFUSED_INSTRUCTION || err.os_code == ENOEXEC) &&
	    placement->retries++ < MOST_RETRIES) {
		size_t done = placement->links.count - before, half = uprobes_come_in_bulk() ? count / 2 : done + 1;
		attach_range(placement, uprobes + done, half - done);
		attach_range(placement, uprobes + half, count - half);
		return;
	}
	placement->error = err;
	placement->outcome.problem = placement->error.text;
}

static void attach(void *context)
{
	struct placement *placement = context;
	attach_range(placement, placement->uprobes, placement->count);
	placement->outcome.done_ns = probe_clock_ns();
	fd_cleanup(&placement->file_fd);
	free(placement->uprobes);
}

struct placement *placement_start(struct placements *placements, const struct plan *plan, int file_fd, pid_t pid,
                                  uint32_t tgid)
{
	struct placement *placement = mem_zalloc(sizeof(*placement));
	size_t count = plan->uprobes.count, link_count = uprobes_come_in_bulk() ? 1 : count;
	if (placements->link_count + placements->remover.waiting.count + link_count > MOST_LINKS) {
		placement->outcome = (struct placement_outcome){probe_clock_ns(), "too many processes have them"};
		return placement;
	}
	*placement = (struct placement){NULL,
	                                placements->program_fd,
	                                fcntl(file_fd, F_DUPFD_CLOEXEC, 0),
	                                pid,
	                                mem_copy(plan->uprobes.items, count * sizeof(struct uprobe)),
	                                count,
	                                link_count};
	for (size_t i = 0; i < count; i++) {
		union uprobe_cookie cookie = {placement->uprobes[i].cookie};
		cookie.site += plan->first_site;
		cookie.tgid = tgid;
		placement->uprobes[i].cookie = cookie.word;
	}
	placements->link_count += link_count;
	placement->job = job_start(attach, placement);
	return placement;
}

const struct placement_outcome *placement_wait(struct placement *placement, int64_t patience_ns)
{
	return job_wait(&placement->job, patience_ns) ? &placement->outcome : NULL;
}

void placement_end(struct placements *placements, struct placement *placement)
{
	vec_push(&placements->abandoned, placement);
}

static void collect(struct placements *placements, struct descriptors *links, int64_t patience_ns)
{
	size_t kept = 0;
	VEC_FOR(each, &placements->abandoned) {
		struct placement *placement = *each;
		if (!placement_wait(placement, patience_ns)) {
			placements->abandoned.items[kept++] = placement;
			patience_ns = 0;
			continue;
		}
		placements->link_count -= placement->link_count;
		VEC_FOR(fd, &placement->links)
			vec_push(links, *fd);
		vec_free(&placement->links);
		free(placement);
	}
	placements->abandoned.count = kept;
}

void placements_tend(struct placements *placements)
{
	struct descriptors links = {0};
	collect(placements, &links, 0);
	uprobes_remove(&placements->remover, &links);
}

// A job that is still stuck keeps its memory.
void placements_cleanup(struct placements *placements)
{
	collect(placements, &placements->remover.waiting, NS_PER_S);
	vec_free(&placements->abandoned);
	uprobe_remover_cleanup(&placements->remover);
}
