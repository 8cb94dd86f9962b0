// Keeps each process's address space up to date, and tells the trace what it holds.
#pragma once

#include "record/tasks.h"

void spaces_on_notice(struct session *session, const struct mapping_notice *notice);

// Adds what /proc says is mapped now. `tid` is any live thread of the process.
void spaces_read_proc(struct session *session, struct process *process, uint32_t tid);

// The same for every live process, after news of mappings was lost.
void spaces_read_all(struct session *session);

// Replaces stand-ins with the files that have now been opened.
void spaces_use_late_files(struct session *session);

// Writes every mapping of a process that has just entered the trace.
void spaces_describe(struct session *session, const struct process *process);

// Gives a new process a copy of its parent's address space. `fork_ns` is by the probes' clock.
void spaces_fork(struct session *session, const struct process *parent, struct process *child, int64_t fork_ns);

void spaces_clear(struct session *session, struct process *process);

// Brings up to date whose files name the generated code of each running process.
void spaces_update_jit_authors(struct session *session);

// The process will generate no more code, so its names can be read.
void spaces_end_jit(struct process *process);
void spaces_end_all_jit(struct session *session);
