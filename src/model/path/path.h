// The critical path: for each moment of a thread's time, the one thing that had to finish for it to go on.
//
// While a thread waits, the path is that of the thread which then wakes it, for as long as the wait lasts; and so on
// down a chain, until a thread that ran or was ready, or a wait that no thread ended. One wait reaches further back
// than its own start: that for a child process to finish, which stands for the child's whole life. Otherwise a long
// job would hide behind the short ones that its parent collected meanwhile.
#pragma once

#include "model/path/evidence.h"
#include "model/path/question.h"

// clang-format off
#define CAUSE_KINDS(K) \
	K(RUNNING, "running") K(READY, "ready") K(THROTTLED, "throttled") K(DISK, "disk") K(FAULT, "fault") \
	K(NETWORK, "network") K(TIMER, "timer") K(INTERRUPT, "interrupt") K(OUTSIDE, "outside") \
	K(UNFINISHED, "unfinished") K(UNKNOWN, "unknown")
// clang-format on

#define DECLARE_CAUSE_KIND(id, name) CAUSE_##id,
enum cause_kind {
	CAUSE_KINDS(DECLARE_CAUSE_KIND) CAUSE_KIND_COUNT
};

const char *cause_kind_name(enum cause_kind kind);

// What a stretch of the path was spent on. Stacks are indexes in the model's `stacks->all`, and 0 is unknown.
struct blame {
	uint32_t thread;
	uint32_t stack;  // where it waited, or the sample that stands for its run
	uint32_t other;  // for READY, the thread that had the CPU; for INTERRUPT, the interrupt's stack
	uint32_t op;     // of the request or call, for model_text
	uint32_t object; // likewise: the file, disk, peer or control group
	uint8_t kind;
	bool outside;    // what lies behind it is outside the recording
	bool is_awaited; // other threads wait for this one
};

// A thread of the chain.
struct hop {
	uint32_t thread;
	uint32_t stack;       // where it waits for the next
	int64_t floor_ns;     // it is followed back to here
	int64_t wait_from_ns; // when that wait began
	uint32_t note;        // the visitor's own; 0 whenever the wait is a new one
};

struct stretch {
	int64_t from_ns, to_ns;
	struct blame blame;
	struct hop *waiters; // the episode's thread first; each waits for the next, and the last for the blamed one
	uint32_t waiter_count;
	bool is_more; // of a wait that has been visited: a waiter's own timeouts cut it into pieces
};

typedef void stretch_visitor(void *context, const struct stretch *stretch);

// Visits stretches that cover each episode exactly, from its end backwards. Any number of threads may do this at once.
void path_walk(const struct evidence *evidence, const struct question *question, stretch_visitor *visit, void *context);
