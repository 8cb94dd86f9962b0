// Loads and attaches the BPF programs, and maps the memory that they share with the recorder.
//
// A program belongs to the group that its name starts with: `switches_waking` to "switches". Nothing is pinned, so
// every probe goes away with the process, however that ends.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "record/probe/shared.h"

struct probes {
	struct probe_config config;
	unsigned cpu_count;
	struct learned_kernel *learned_kernel;
	struct learned_user *learned_user;
	int doorbell_fd; // readable when a probe wants the rings read

	char *rings;
	__u64 *scope;
	struct bpf_object *object;
	struct ring_buffer *doorbell;
	VEC(struct bpf_link *) links;
	VEC(struct probe_mapping {
		void *start;
		size_t size;
	}) mappings;
};

// `groups` ends with NULL. Fills in the parts of `config` that describe the kernel.
bool probes_load(const struct probe_config *config, unsigned cpu_count, const char *const *groups,
                 struct probes **probes_out, struct error *err);

// Attaches the group's tracepoint programs.
bool probes_attach(struct probes *probes, const char *group, struct error *err);
void probes_detach_all(struct probes *probes);

// Has a perf event run the named program, until the event is closed.
bool probes_attach_event(const struct probes *probes, const char *name, int event_fd, struct error *err);

// Runs the named iterator and appends what it writes.
bool probes_iterate(const struct probes *probes, const char *name, struct buffer *out, struct error *err);

// How often the kernel has skipped the group's event programs because they were already running.
uint64_t probes_skipped_count(const struct probes *probes, const char *group);

struct ring *probes_ring(const struct probes *probes, unsigned cpu);
void probes_add_to_scope(struct probes *probes, uint32_t tgid);
bool probes_in_scope(const struct probes *probes, uint32_t tgid);
void probes_clear_doorbell(struct probes *probes);

void probes_free(struct probes *probes);
DEFINE_CLEANUP(probes, probes_free)
