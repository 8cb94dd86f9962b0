// Processes and threads. Many records name only a tid or only a pid, and a ring describes its tasks only as it stops.
#pragma once

#include "import/etl/kernel/subject.h"

// What the subjects remember about a thread.
struct etl_task {
	int64_t start_ns;                // if it was seen to start
	uint32_t rank;                   // among the threads that were described, from 1
	uint32_t namesake;               // the thread that had its tid before
	uint32_t awaits_user_half;       // its latest ticket that has only the kernel's frames
	uint32_t shares_user_half;       // the same when the last user half came, which may have a second part
	uint32_t disk_requests;          // under way
	uint8_t priority, base_priority; // plus 1
	bool has_started, has_ended, is_kernel_only;
};

// Moves when a thread is added. Ids 0 and THREAD_IDLE have one too.
struct etl_task *etl_task(struct etl *etl, uint32_t thread);

// `pid` is -1 if the record lacks it.
uint32_t etl_find_thread(struct etl *etl, int32_t pid, int32_t tid);

// The thread that had a tid a while ago.
uint32_t etl_find_thread_at(struct etl *etl, int32_t tid, int64_t time_ns);

// Likewise for a pid, or its latest run for BACKLOG_ALREADY.
uint32_t etl_find_process_at(struct etl *etl, int32_t pid, int64_t time_ns);

// The record's thread if that is of this process; otherwise one without a tid, which stands for all of the process's.
uint32_t etl_find_thread_of(struct etl *etl, const struct etl_record *record, int32_t pid);

// A thread of the process Idle, for work that is done on idle CPUs. Tables leave THREAD_IDLE out.
uint32_t etl_idle_thread(struct etl *etl);

uint32_t etl_process_of(const struct etl *etl, uint32_t thread);

// 0 for the idle thread, and -1 for none.
int32_t etl_tid_of(const struct etl *etl, uint32_t thread);

// Adds an event if the priority is new.
void etl_note_priority(struct etl *etl, int64_t time_ns, uint32_t thread, unsigned priority);
