// A critical path, merged by cause: a kind, a program, whether others waited for it and, for a wait, the place in that
// program. Whatever else tells stretches apart (functions, rivals for the CPU, files, peers) makes a cause's details.
#pragma once

#include "model/path/path.h"
#include "query/result.h"

enum {
	KEPT_WAITERS = 6,
	RECENT_TALLIES = 1024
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
	int64_t same_thread_ns, same_name_ns; // the time of the longest stretch's thread, and of all with its name
	uint32_t stack;                       // the one with the most time, or 0
	int64_t stack_ns;
	VEC(struct detail) details; // the largest first; they may add up to less
	uint32_t id;                // in the order of discovery
};

// Whether it is fair to put the cause down to the thread of its longest stretch, or to threads of that name.
static inline bool cause_has_one_thread(const struct cause *cause)
{
	return cause->same_thread_ns >= cause->time_ns - cause->time_ns / 20;
}

static inline bool cause_has_one_name(const struct cause *cause)
{
	return cause->same_name_ns >= cause->time_ns - cause->time_ns / 20;
}

struct causes {
	struct model *model;
	int64_t elapsed_ns, by_kind_ns[CAUSE_KIND_COUNT];
	int64_t own_run_ns, own_ready_ns; // of the threads that were asked about
	VEC(struct cause) all;            // after causes_merge; the largest first
	VEC(struct tally) tallies;
	VEC(struct example) examples; // by tally
	struct idmap tally_by_blame;
	uint32_t recent[RECENT_TALLIES]; // in front of that
	struct strings texts;
};

static inline bool is_same_blame(const struct blame *a, const struct blame *b)
{
	return !((a->thread ^ b->thread) | (a->stack ^ b->stack) | (a->other ^ b->other) | (a->op ^ b->op) |
	         (a->object ^ b->object) | (a->kind ^ b->kind) | (a->outside ^ b->outside) |
	         (a->is_awaited ^ b->is_awaited));
}

// For causes_note. The first gives an index plus 1.
uint32_t causes_find_tally(struct causes *causes, const struct blame *blame);
void example_keep(struct example *example, const struct stretch *stretch);

// Start from `{model}`, note each stretch, and then merge. Noting gives the index of the stretch's tally.
static inline __attribute__((always_inline)) uint32_t causes_note(struct causes *causes, const struct stretch *stretch)
{
	const struct blame *blame = &stretch->blame;
	uint32_t *recent = &causes->recent[(blame->thread * 67 + blame->stack * 13 + blame->other * 5 +
	                                    blame->kind * 331 + blame->is_awaited * 512) %
	                                   RECENT_TALLIES];
	if (!*recent || !is_same_blame(&causes->tallies.items[*recent - 1].blame, blame))
		*recent = causes_find_tally(causes, blame);
	uint32_t id = *recent;
	struct tally *tally = &causes->tallies.items[id - 1];
	int64_t length_ns = stretch->to_ns - stretch->from_ns;
	tally->time_ns += length_ns;
	tally->count += !stretch->is_more || !tally->count;
	if (length_ns > tally->longest_ns) {
		tally->longest_ns = length_ns;
		example_keep(&causes->examples.items[id - 1], stretch);
	}
	return id - 1;
}

void causes_merge(struct causes *causes);

// Adds what another has noted.
void causes_absorb(struct causes *causes, const struct causes *other);

// Two stretches that were noted with this blame were one, which is now known to be this long.
void causes_join(struct causes *causes, const struct blame *blame, int64_t from_ns, int64_t to_ns);

void causes_cleanup(struct causes *causes);

// "server" or "server/worker": a thread's program, and its own name if that differs.
void causes_add_name(const struct model *model, uint32_t thread, bool with_thread, struct buffer *out);

// A row for each of the first `limit` causes, as CSV and JSON have them.
struct result *causes_list(const struct causes *causes, size_t limit);
