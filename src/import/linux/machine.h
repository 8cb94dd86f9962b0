// The tasks and CPUs of the Linux machine that a file of perf or ftrace describes.
//
// An importer goes through its file twice: first in any order, to say what it will bring, and then in time order.
#pragma once

#include "import/cast.h"
#include "import/importer.h"

// A greater time is no time: it leaves room to add and subtract.
#define FARTHEST_TIME_NS (UINT64_C(1) << 61)

enum {
	MOST_CPUS = 8192, // as in the kernel
	MOST_NESTED_HANDLERS = 8
};

struct machine_cpu {
	uint32_t thread;
	bool is_idle;
	int64_t last_ns; // of its latest record
	struct idle_event stay;
	VEC(struct interrupt_event) handlers; // under way; `time_ns` is the start and `own_ns` what nested ones took
};

struct machine_thread {
	uint16_t cpu;
	bool is_running, has_ended, has_priority;
	int16_t priority;
	uint32_t open_span; // its innermost, for markers.c
};

struct machine {
	struct import *import;
	struct backlog backlog;
	struct cast cast;
	int64_t now_ns;
	bool is_scoped;    // only some tasks were followed
	bool has_switches; // of any kind
	bool has_wakeups;
	struct idmap pids; // by tid, plus 1
	VEC(struct machine_cpu) cpus;
	VEC(struct machine_thread) threads; // by id
	VEC(struct machine_process {
		uint32_t live_threads;
		bool has_lost_leader, has_ended;
	}) processes; // by id
};

// It must stay where it is.
void machine_init(struct machine *machine, struct import *import);
void machine_cleanup(struct machine *machine);

// For the first pass. A thread whose process is never told counts as a process of its own.
void machine_learn_pid(struct machine *machine, int32_t tid, int32_t pid);

// `cpu` is below MOST_CPUS. These last until the next call.
struct machine_cpu *machine_cpu(struct machine *machine, unsigned cpu);
struct machine_thread *machine_state(struct machine *machine, uint32_t thread);

// `pid` is -1 if the record lacks it.
uint32_t machine_thread(struct machine *machine, int32_t pid, int32_t tid);

// For a thread that a record only mentions: 0 if it was not being followed.
uint32_t machine_other_thread(struct machine *machine, int32_t tid);

static inline uint32_t machine_process_of(const struct machine *machine, uint32_t thread)
{
	return thread > THREAD_IDLE ? machine->cast.threads.items[thread].process : 0;
}

// A process takes the name of its first thread.
void machine_name(struct machine *machine, uint32_t thread, const char *name);

// Names a thread that has no name yet.
void machine_suggest_name(struct machine *machine, uint32_t thread, const char *name);

// Each returns the new thread.
uint32_t machine_fork(struct machine *machine, uint32_t parent, int32_t pid, int32_t tid);
uint32_t machine_exec(struct machine *machine, uint32_t thread, const char *name);

void machine_exit(struct machine *machine, uint32_t thread);

// Fills in the time.
void machine_switch(struct machine *machine, struct switch_event event);

// Records of one CPU, or of an unknown one for -1, were dropped since its last.
void machine_lose(struct machine *machine, int cpu, uint64_t count, uint32_t affects, const char *reason);

// A fact such as `records.MMAP`, for comparing with the tool that wrote the file.
void machine_count_fact(struct machine *machine, const char *prefix, const char *name, uint64_t count);
void machine_cpus_fact(struct machine *machine, uint64_t count);

// Writes the trace.
void machine_finish(struct machine *machine);
