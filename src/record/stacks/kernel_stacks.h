// The kernel half of stacks: names the frames of the kernel's own walks, and teaches the probes those that repeat.
//
// The kernel's unwinder does not say where it found each return address, so a walk comes with a copy of the stack to
// search. A word that only happens to hold one of the addresses is told apart by comparing several copies.
#pragma once

#include "record/probes.h"
#include "symbols/kallsyms.h"
#include "trace/stack_tree.h"

struct kernel_stacks;

bool kernel_stacks_create(struct stack_tree *tree, struct learned_kernel *taught, struct kernel_stacks **stacks_out,
                          struct error *err);
void kernel_stacks_free(struct kernel_stacks *stacks);

// The function at an address, also in a module that has just come. Its strings last until the next call of any of
// these.
bool kernel_stacks_symbol(struct kernel_stacks *stacks, uint64_t address, struct kernel_symbol *symbol_out);

// Each returns the id of a kernel half, which is also what probes report for a learned one.
uint32_t kernel_stacks_add_walk(struct kernel_stacks *stacks, const struct kernel_walk *walk, bool is_sample);
uint32_t kernel_stacks_add(struct kernel_stacks *stacks, const __u64 *addresses, size_t count, bool first_is_exact);

// The id in the trace of the stack that is `user_stack` (or 0, or STACK_INCOMPLETE) and then the kernel half.
uint32_t kernel_stacks_join(struct kernel_stacks *stacks, uint32_t user_stack, uint32_t half);

// Drops the ids of stacks, and the halves that have piled up.
void kernel_stacks_forget(struct kernel_stacks *stacks);

// For a new segment: the first before stacks are copied into it, and the second after that.
void kernel_stacks_reset(struct kernel_stacks *stacks);
void kernel_stacks_name_new(struct kernel_stacks *stacks);
