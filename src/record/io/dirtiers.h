// Who last dirtied each stretch of a file, so that its write-back can be charged to them. Two generations bound the
// memory: when the young one is full the old one is dropped.
#pragma once

#include "base/idmap.h"
#include "record/rings.h"

struct session;

struct dirtier {
	uint32_t thread, stack; // the trace's ids, or 0
	uint32_t tid;           // the kernel's; TID_OUTSIDE for a thread outside the scope
	bool is_kernel;
	int64_t time_ns; // by the probes' clock
};

struct dirtiers {
	struct dirtier_generation {
		struct idmap by_stretch; // an index into `all`, plus 1
		VEC(struct dirtier) all;
	} young, old;
	__u64 *announced; // the probes' table of what they need not say again
};

void dirtiers_add(struct dirtiers *dirtiers, struct session *session, const struct ring_entry *entry);

// NULL if the stretch was dirtied before the recording, or very many files ago. It lasts until the next is added.
const struct dirtier *dirtiers_find(struct dirtiers *dirtiers, struct session *session, uint64_t stretch);

void dirtiers_forget(struct dirtiers *dirtiers, struct session *session);
void dirtiers_cleanup(struct dirtiers *dirtiers);
