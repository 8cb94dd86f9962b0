// A critical path, merged by cause: a kind, a program and, for a wait, the place in that program. Whatever else tells
// stretches apart (functions, rivals for the CPU, files, peers) makes a cause's details.
#pragma once

#include "model/path/path.h"
#include "query/result.h"

enum {
	KEPT_WAITERS = 6
};

// A cause's longest stretch, which stands for all of them.
struct example {
	int64_t from_ns, length_ns;
	struct blame blame;
	uint32_t waiter_count;
	struct waiter {
		uint32_t thread, stack;
	} waiters[KEPT_WAITERS]; // of a longer chain, the first half and the last half
};

// The stretches that have exactly the same blame.
struct tally {
	struct blame blame;
	uint32_t cause; // after causes_merge, an index in `all`
	int64_t time_ns, count, longest_ns;
};

struct detail {
	const char *text;
	int64_t time_ns;
};

struct cause {
	const char *place; // "save → fsync"; empty if it is unknown, or the thread did not wait
	int64_t time_ns, count;
	struct example longest;
	bool has_many_threads, has_many_names;
	VEC(struct detail) details; // the largest first; they may add up to less
	uint32_t id;                // in the order of discovery
};

struct causes {
	struct model *model;
	int64_t elapsed_ns, by_kind_ns[CAUSE_KIND_COUNT];
	VEC(struct cause) all; // after causes_merge; the largest first
	VEC(struct tally) tallies;
	VEC(struct example) examples; // by tally
	struct idmap tally_by_blame;
	struct strings texts;
};

// Start from `{model}`, note each stretch, and then merge. Noting gives the index of the stretch's tally.
uint32_t causes_note(struct causes *causes, const struct stretch *stretch);
void causes_merge(struct causes *causes);

// All three steps.
void causes_find(const struct evidence *evidence, const struct question *question, struct causes *causes);

void causes_cleanup(struct causes *causes);

// "server" or "server/worker": a thread's program, and its own name if that differs.
void causes_add_name(const struct model *model, uint32_t thread, bool with_thread, struct buffer *out);

// A row for each of the first `limit` causes, as CSV and JSON have them.
struct result *causes_list(const struct causes *causes, size_t limit);
