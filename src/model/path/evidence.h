// The tables that a critical path is found in, arranged so that the row of any thread and moment is quick to reach.
// It borrows from the model, and any number of threads may read it.
#pragma once

#include "model/path/strands.h"
#include "model/table.h"

struct evidence {
	const struct model *model;
	uint8_t *signs;         // by stack: see signs.h
	uint32_t *last_threads; // by process: the thread that ended last, which at an exec is the one that called it

	struct {
		const struct store *stores; // by enum switch_store
		const int64_t *out_ns, *in_ns;
		struct strands by_thread; // in order of switch-out
		struct strands by_cpu;    // of switch-in; the key is the store's code
		uint32_t cpu_codes;
		bool has_losses; // if not, SWITCH_READY is left out: it is known wherever SWITCH_WAIT is
	} switches;
	struct {
		const struct store *thread, *weight, *stack;
		struct strands by_thread;
	} samples;
	struct {
		const struct store *thread, *cpu, *cgroup, *refill;
		struct strands by_process;
	} throttles;
	struct {
		const struct store *thread, *op, *path, *disk;
		struct strands by_thread, all; // in order of completion
	} requests;
	struct spanned {
		const struct store *thread, *length, *op, *object;
		struct strands by_thread;
	} faults, transfers;
};

bool evidence_gather(struct model *model, struct evidence **evidence_out, struct error *err);
size_t evidence_size_bytes(const struct evidence *evidence);
void evidence_free(struct evidence *evidence);
DEFINE_CLEANUP(evidence, evidence_free)
