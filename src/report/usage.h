// The CPU time and disk use of a stretch of time, by program and by systemd unit.
#pragma once

#include "query/result.h"

struct usage {
	const char *name; // NULL if it is unknown
	int64_t processes, cpu_ns, disk_ns, read_bytes, written_bytes, reads, writes;
};

struct usages {
	struct usage total;
	VEC(struct usage) programs; // the most CPU time first
	VEC(struct usage) units;
	struct strings unit_names; // in step with them
	bool has_cpu, has_disk;    // whether they were recorded in that stretch
};

bool usages_find(struct model *model, struct range range, struct usages *usages, struct error *err);
void usages_cleanup(struct usages *usages);

// All zeros for a unit whose processes did nothing.
struct usage usages_of_unit(const struct usages *usages, struct string unit);
