// The processes and threads in scope, with their address spaces, as they are at the point that the recorder has read
// up to. Turns the kernel's ids, which are reused, into the trace's, which are not.
#pragma once

#include "record/cgroups.h"
#include "record/rings.h"
#include "record/stacks/binaries.h"
#include "symbols/space.h"

struct process {
	uint32_t id; // 0 for the launched command until its exec
	uint32_t tgid, own_pid;
	struct mapper mapper;
	int64_t start_ns; // by the probes' clock
	uint32_t name, command_line;
	bool ended;
	bool is_launched;    // it is the command or descends from it, if a source has marked the command so
	bool in_exec;        // it has a new address space, which the trace will learn of with the new program
	bool lacks_mappings; // /proc was asked for them through a thread that had ended
	uint32_t references; // from threads and from `by_pid`
	uint32_t index;      // in `processes`
	struct space space;
	uint64_t generation; // equal for two spaces only if each address that both have means the same code
	struct binary *jit;
	bool jit_omits_frame_pointers;
};

struct thread {
	uint32_t id;       // 0 if none has had this tid
	bool is_followed;  // its switches have been recorded since `cpu_time`
	uint32_t cpu_time; // as probes report it, when it was last seen
	uint32_t own_tid;  // in its own PID namespace
	int64_t start_ns;
	struct process *process; // NULL if unknown, or some time after the thread's end
};

enum {
	TASK_BLOCK_IDS = 512 // so many entries of `by_tid` or `by_pid` are whole pages
};

struct tasks {
	struct thread *by_tid;                        // by the kernel's id
	struct process **by_pid;                      // by the id in the recorder's PID namespace
	bool used_blocks[MOST_TIDS / TASK_BLOCK_IDS]; // of either
	VEC(struct process *) processes;              // all that either holds
	uint32_t thread_count, process_count;
	uint64_t generation;
	VEC(struct retiring {
		int64_t time_ns;
		uint32_t tid, id;
	}) retiring;
	struct cgroups cgroups;
};

struct session;

void tasks_init(struct tasks *tasks);
void tasks_cleanup(struct tasks *tasks);

// Follows the mappings of a process that will enter the trace when it calls exec.
void tasks_expect(struct tasks *tasks, uint32_t pid, uint32_t uid);

// Adds a thread whose beginning was not seen, with its process. False if it is known already.
bool tasks_add_existing(struct session *session, const struct task_info *task);

// Ends a thread's program if it has called exec and the record of that was lost, so that it can be added anew.
void tasks_end_if_replaced(struct session *session, const struct task_info *task);

void tasks_on_fork(struct session *session, const struct ring_entry *entry);
void tasks_on_exec(struct session *session, const struct ring_entry *entry);
void tasks_on_exit(struct session *session, const struct ring_entry *entry);
void tasks_on_rename(struct session *session, const struct ring_entry *entry);

// Forgets the address spaces of processes that ended some time ago.
void tasks_retire(struct session *session);

// Shows `keep` each thread, drops those that it does not want, and gives the memory of unused ids back.
void tasks_filter_threads(struct tasks *tasks, bool (*keep)(void *context, struct thread *thread), void *context);

// Notes that a thread is on a CPU. Some kernels run no probes while certain other threads are, and count nothing, so it
// may not have been seen to arrive. Its own CPU time then says when it did.
void tasks_note_running(struct session *session, uint32_t tid, unsigned cpu, uint32_t cpu_time);

// Appends the file /proc/PID/NAME.
bool proc_read(uint32_t pid, const char *name, struct buffer *out, size_t limit_bytes);

// Defines a thread whose beginning was lost.
struct thread *tasks_add_unknown(struct session *session, uint32_t tid);
