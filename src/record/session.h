// The state of one recording, shared by the files of src/record and by its sources. One thread uses it.
#pragma once

#include "control/options.h"
#include "record/recorder.h"
#include "record/renewal.h"
#include "record/source.h"
#include "record/spans.h"
#include "record/stacks/kernel_stacks.h"
#include "record/stacks/user_stacks.h"

struct session_cpu {
	struct perf_ring mappings;
	int event_fds[SOURCE_COUNT]; // as in `active`, or -1
	uint32_t hotplug_count;
	int64_t alive_ns;    // its perf events are known to have worked until then; 0 if it has never been online
	int64_t reopened_ns; // when they were last opened again, while the CPU may still be changing; else 0
	uint64_t lost_count;
	uint32_t thread; // the one that was last seen to arrive; 0 if it is outside the scope
};

struct session {
	const struct record_options *options;
	VEC(struct active_source {
		const struct source *source;
		enum source_id id;
		uint64_t skipped_count;
	}) active;
	void *states[SOURCE_COUNT]; // each source's own
	struct recorder_hooks hooks;
	struct ledger ledger;
	struct spans spans;
	struct idmap words;
	record_handler *handlers[RECORD_KINDS];
	uint32_t lost_bits[RECORD_KINDS];
	bool records_switches, in_pid_namespace;
	bool wakes_for_mappings; // for each fork, exec and mapping; a source may ask for it in `configure`
	pid_t command_pid;       // or 0
	const char *command_name;
	bool is_in_a_hurry; // a source's `poll` asks to be called again soon
	struct buffer remarks;
	bool lost_switches;    // since the segment began
	bool lost_processes;   // since snapshot_repair
	int64_t lost_until_ns; // by the probes' clock
	uint32_t sample_period_ns;

	struct kernel_features kernel;
	struct trace_writer *writer;
	struct probes *probes;
	struct rings rings;
	struct session_cpu *cpus;
	struct mapping_queue mapping_queue;
	struct tasks tasks;
	struct stack_tree tree;
	struct binaries binaries;
	struct user_stacks *user_stacks;
	struct kernel_stacks *kernel_stacks;
	struct transport *transport; // NULL unless a source listens to programs
	int epoll_fd;                // whatever is in it wakes the recorder

	bool started;       // until then, what happens only prepares the state, at time 0
	int64_t origin_ns;  // time 0 of the recording, by the probes' clock
	int64_t now_ns;     // how far the trace has been written
	int64_t segment_ns; // time 0 of the current segment, which its writer takes off every time
	uint32_t forgotten_frames, forgotten_threads;
	bool has_overflowed; // a CPU's ring has been full
	uint64_t lost_events, gaps, lost_stacks, unreported_switches, stacks_verified, stacks_copied,
	        kernel_stacks_walked;
};

// Writes out every record and mapping up to a time that has passed, by the probes' clock. False if a probe is still
// busy with an older record.
bool session_drain(struct session *session, int64_t horizon_ns);

// The same, waiting for such a probe.
void session_drain_fully(struct session *session, int64_t horizon_ns);

// Brings `now_ns` and the mappings up to a time by the probes' clock, for a record that does not come from a ring.
void session_advance(struct session *session, int64_t time_ns);

// The trace's id for the stack of a record whose own fields take `own_bytes`; 0 if it has none.
uint32_t session_stack(struct session *session, const struct ring_entry *entry, size_t own_bytes);

// The trace's id for a string constant, found by its address.
static inline uint32_t session_word(struct session *session, const char *constant)
{
	uint32_t *id = idmap_slot(&session->words, (uintptr_t)constant);
	return *id ? *id : (*id = trace_writer_string(session->writer, constant));
}

// Times are by the probes' clock.
void session_add_loss(struct session *session, int64_t from_ns, int64_t to_ns, int cpu, uint64_t count,
                      uint32_t affects, const char *reason);

void session_add_fact(struct session *session, const char *name, const char *format, ...) PRINTF_LIKE(3);

// Tells the user, when the trace is saved, of something asked for that it lacks. Repeats are dropped.
void session_remark(struct session *session, const char *format, ...) PRINTF_LIKE(2);

// Says when the current segment began.
void session_add_start_time(struct session *session);

// The trace's id for the thread that now has the kernel's id `tid`.
static inline uint32_t session_thread(struct session *session, uint32_t tid)
{
	uint32_t id = session->tasks.by_tid[tid].id;
	return id || tid == TID_OUTSIDE ? id : tasks_add_unknown(session, tid)->id;
}

// The state that the kernel's state bits stand for.
enum thread_state thread_state_from_kernel(uint32_t bits);
