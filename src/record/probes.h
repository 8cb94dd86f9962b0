// Loads and attaches the BPF programs, and maps the memory that they share with the recorder.
//
// A program or map belongs to the source that its name starts with: `switches_waking` to switches. Nothing is pinned,
// so every probe goes away with the process, however that ends.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "record/kernel_features.h"
#include "record/probe/shared.h"

struct probes {
	struct probe_config config;
	unsigned cpu_count;
	struct learned_kernel *learned_kernel;
	struct learned_user *learned_user;
	int doorbell_fd; // readable when a probe wants the rings read

	int types_fd; // kernel_types_write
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

// Chooses the programs and maps of the sources that are on, less the programs for tracepoints that the kernel lacks.
bool probes_open(const struct probe_config *config, unsigned cpu_count, const struct kernel_features *kernel,
                 struct probes **probes_out, struct error *err);

// Until probes_load, `config` can be changed, programs left out and maps resized.
void probes_leave_out(struct probes *probes, const char *program);
struct bpf_program *probes_program(const struct probes *probes, const char *name);
struct bpf_map *probes_map(const struct probes *probes, const char *name);

bool probes_load(struct probes *probes, struct error *err);

// The memory of a MAPPED_ARRAY, for as long as the probes last; NULL on failure.
void *probes_map_array(struct probes *probes, const char *name);

// Attaches the source's tracepoint programs.
bool probes_attach(struct probes *probes, enum source_id id, struct error *err);
void probes_detach_all(struct probes *probes);

// Has a perf event run the named program, until the event is closed.
bool probes_attach_event(const struct probes *probes, const char *name, int event_fd, struct error *err);

// Runs the named iterator and appends what it writes.
bool probes_iterate(const struct probes *probes, const char *name, struct buffer *out, struct error *err);

// How often the kernel has skipped the source's event programs because they were already running.
uint64_t probes_skipped_count(const struct probes *probes, enum source_id id);

struct ring *probes_ring(const struct probes *probes, unsigned cpu);
void probes_add_to_scope(struct probes *probes, uint32_t tgid);
bool probes_in_scope(const struct probes *probes, uint32_t tgid);
void probes_clear_doorbell(struct probes *probes);

void probes_free(struct probes *probes);
DEFINE_CLEANUP(probes, probes_free)
