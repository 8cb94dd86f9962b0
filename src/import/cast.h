// The processes and threads of a file that knows them by pid and tid. It gives each run its id, and defines it on first
// sight. Calls come in the file's time order, or nearly. It starts zeroed but for the first two members.
#pragma once

#include "import/backlog.h"

struct cast {
	struct trace_writer *writer;
	struct backlog *backlog;
	struct idmap process_by_pid, thread_by_tid;
	VEC(struct cast_process {
		int32_t pid, parent_pid;
		uint32_t name;
	}) processes; // by id
	VEC(struct cast_thread {
		int32_t tid;
		uint32_t process, name;
	}) threads;
};

// The current run of a pid; one that was not seen to begin was already there. 0 for a negative pid.
uint32_t cast_process(struct cast *cast, int32_t pid);

// Likewise. A thread that has ended keeps its id until its tid begins again. `pid` may be -1 where the file lacks it:
// a thread that is new then has no process.
uint32_t cast_thread(struct cast *cast, int32_t pid, int32_t tid);

// A new run. `event` has its time, origin, pid, parent_pid and whatever else is known; the id and creator are filled
// in.
uint32_t cast_begin_process(struct cast *cast, struct process_event event);
uint32_t cast_begin_thread(struct cast *cast, int64_t time_ns, enum origin origin, int32_t pid, int32_t tid);

// Each does nothing if that is its name already.
void cast_name_process(struct cast *cast, int64_t time_ns, uint32_t process, const char *name);
void cast_name_thread(struct cast *cast, int64_t time_ns, uint32_t thread, const char *name);

void cast_cleanup(struct cast *cast);
