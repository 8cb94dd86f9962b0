// The user half of stacks: unwinds the copies that probes send, and teaches the probes those that repeat.
#pragma once

#include "record/tasks.h"

struct user_stacks;

struct user_stacks *user_stacks_create(struct binaries *binaries, struct learned_user *taught, unsigned cpu_count);
void user_stacks_free(struct user_stacks *stacks);

// `key` is the probe's, or 0 for a stack that is not to be taught. `bytes` has RED_ZONE_BYTES before it. Returns the
// stack's id in the trace.
uint32_t user_stacks_unwind(struct user_stacks *stacks, const struct process *process, unsigned cpu, uint64_t key,
                            const struct user_state *state, const void *bytes);

// The stack that a probe recognised, or 0 if it has been forgotten since.
uint32_t user_stacks_recall(struct user_stacks *stacks, const struct process *process, uint32_t learned_id);

// The stack that one of those two gave last, without its innermost frame; 0 if there is none, or it has been taken.
uint32_t user_stacks_take_callers(struct user_stacks *stacks);

// Drops the trace's ids, but not what the probes have learned.
void user_stacks_forget(struct user_stacks *stacks);

// Drops what it knows from unwind tables, since some have been freed.
void user_stacks_forget_tables(struct user_stacks *stacks);

// Called every few seconds, it drops the learned stacks that no longer come, such as those of ended processes.
void user_stacks_age(struct user_stacks *stacks);

// An incomplete stack of one frame.
uint32_t user_stacks_leaf(struct user_stacks *stacks, const struct process *process, uint64_t address);

// Adds an inner frame to a stack that the program has unwound itself. Where no code is mapped, its walk had gone
// astray, and the result is STACK_INCOMPLETE.
uint32_t user_stacks_push(struct user_stacks *stacks, const struct process *process, uint32_t callers,
                          uint64_t address);

// Lays out where a probe must look and what it must find there. False if that does not fit in an entry.
bool user_lesson_plan(const struct unwind_dependencies *dependencies, const struct user_state *state,
                      const uint8_t *bytes, uint64_t key, uint32_t id, struct learned_user *entry_out);
