// Attaches a file's uprobes to processes and removes them, on other threads: both can take long. One thread calls.
#pragma once

#include "record/uprobes/study.h"

struct placement;

// Set `program_fd`, and leave the rest zero.
struct placements {
	int program_fd;
	size_t link_count; // held, or about to be
	VEC(struct placement *) abandoned;
	struct uprobe_remover remover;
};

// `tgid` is the kernel's id of the process, or 0 if that is unknown. With a `pid` of 0 they are for every process.
struct placement *placement_start(struct placements *placements, const struct plan *plan, int file_fd, pid_t pid,
                                  uint32_t tgid);

struct placement_outcome {
	int64_t done_ns;     // by the probes' clock
	const char *problem; // NULL if all are in place, or the process has ended
};

// NULL while it is under way.
const struct placement_outcome *placement_wait(struct placement *placement, int64_t patience_ns);

// Takes it over, whether it is done or not.
void placement_end(struct placements *placements, struct placement *placement);

// Goes on with the removals.
void placements_tend(struct placements *placements);
void placements_cleanup(struct placements *placements);
