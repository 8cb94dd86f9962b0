// The state of one recording, shared by the files of src/record and by its sources. One thread uses it.
#pragma once

#include "control/options.h"
#include "record/kernel_stacks.h"
#include "record/user_stacks.h"

struct session;

typedef void record_handler(struct session *session, const struct ring_entry *entry);

// Something that can be recorded: sources/NAME.c, with its programs NAME_* in sources/NAME.bpf.c.
struct source {
	const char *name;
	const char *about;
	bool by_default, stacks_by_default;
	uint32_t lost_bit; // what a loss of its records affects
	record_handler *handlers[RECORD_KINDS];
	// Before the probes are loaded.
	bool (*configure)(struct session *session, struct probe_config *config, bool with_stacks, struct error *err);
	// For a source that needs a perf event on each CPU. Fails with ENODEV if the CPU is offline.
	bool (*open_cpu)(struct session *session, unsigned cpu, int *fd_out, struct error *err);
};

// Ends with NULL.
extern const struct source *const sources[];

enum {
	MOST_SOURCES = 32
};

struct session_cpu {
	struct perf_ring mappings;
	int event_fds[MOST_SOURCES]; // as in `active`, or -1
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
		uint64_t skipped_count;
	}) active;
	record_handler *handlers[RECORD_KINDS];
	uint32_t lost_bits[RECORD_KINDS];
	bool records_switches, in_pid_namespace;
	bool lost_processes;   // since snapshot_repair
	int64_t lost_until_ns; // by the probes' clock
	uint32_t sample_period_ns;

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

	bool started;      // until then, what happens only prepares the state, at time 0
	int64_t origin_ns; // time 0 of the trace, by the probes' clock
	int64_t now_ns;    // how far the trace has been written
	uint64_t lost_events, gaps, lost_stacks, unreported_switches, stacks_verified, stacks_copied,
	        kernel_stacks_walked;
};

// Writes out every record and mapping up to a time that has passed, by the probes' clock. False if a probe is still
// busy with an older record.
bool session_drain(struct session *session, int64_t horizon_ns);

// The same, waiting for such a probe.
void session_drain_fully(struct session *session, int64_t horizon_ns);

// The trace's id for the stack of a record whose own fields take `own_bytes`; 0 if it has none.
uint32_t session_stack(struct session *session, const struct ring_entry *entry, size_t own_bytes);

// Times are by the probes' clock.
void session_add_loss(struct session *session, int64_t from_ns, int64_t to_ns, int cpu, uint64_t count,
                      uint32_t affects, const char *reason);

void session_add_fact(struct session *session, const char *name, const char *format, ...) PRINTF_LIKE(3);

// The trace's id for the thread that now has the kernel's id `tid`.
static inline uint32_t session_thread(struct session *session, uint32_t tid)
{
	uint32_t id = session->tasks.by_tid[tid].id;
	return id || tid == TID_OUTSIDE ? id : tasks_add_unknown(session, tid)->id;
}

// The state that the kernel's state bits stand for.
enum thread_state thread_state_from_kernel(uint32_t bits);
