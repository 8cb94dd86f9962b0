// The path of a control group from its id, which stays right after its processes have moved or ended.
#pragma once

#include "trace/writer.h"

struct cgroups {
	const char *mount; // where the hierarchy is, or NULL
	int mount_fd;
	struct idmap strings; // by id
};

// For the unified hierarchy; and for the one that has the CPU controller, which may be an older one.
void cgroups_init(struct cgroups *cgroups);
void cgroups_init_cpu(struct cgroups *cgroups);

// The id of the string that holds the path; 0 if the group is gone, or no hierarchy is mounted.
uint32_t cgroups_path(struct cgroups *cgroups, struct trace_writer *writer, uint64_t id);

void cgroups_cleanup(struct cgroups *cgroups);
