// The processes that one of the sources function, usdt and variable works on: the command or the chosen processes, with
// their descendants, or else all. It follows their forks, programs and libraries. One thread calls.
//
// The kernel can confine a uprobe to one process, but does not pass it on at fork. No program is ever stopped to wait
// for the recorder, so a new process runs for a moment without its probes, and that is written as a loss. To keep it
// short, a process gets the probes of the files that are known to have any, before it loads them.
#pragma once

#include "record/uprobes/target_files.h"

struct targets {
	struct target_files files;
	VEC(struct target *) all;
	struct idmap by_pid; // an index plus 1
	bool is_starting;
	int64_t next_poll_ns; // by the probes' clock
};

// Each is for the source's hook of that name.
bool targets_configure(struct targets *targets, const struct target_kind *kind, struct session *session,
                       struct error *err);
bool targets_prepare(struct targets *targets, struct session *session, struct error *err);
void targets_start(struct targets *targets, struct session *session);
bool targets_poll(struct targets *targets, struct session *session); // false if it put that off
void targets_stop(struct targets *targets, struct session *session);
void targets_cleanup(struct targets *targets);

// The plan that a record's site belongs to, or NULL.
static inline const struct plan *targets_plan(const struct targets *targets, uint32_t site)
{
	return site < targets->files.kind->most_sites ? targets->files.by_site[site] : NULL;
}
