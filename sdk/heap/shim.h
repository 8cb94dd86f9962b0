// The heap shim: a preloaded library that stands before the program's allocator, whichever that is, and tells recorders
// of each call. With none listening it only passes calls on.
#pragma once

#include <stdbool.h>
#include <sys/single_threaded.h>

#include "base/heap_records.h"
#include "base/scope.h"
#include "channel.h"
#include "stacks/capture.h"

// Each that allocates passes its own frame on, so that stacks end in its caller.
#define EXPORT __attribute__((visibility("default")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

// clang-format off
#define SHIM_C_FUNCTIONS(F) \
	F(malloc) F(calloc) F(realloc) F(reallocarray) F(memalign) F(aligned_alloc) F(posix_memalign) F(valloc) \
	F(pvalloc) F(free)
// clang-format on

#pragma GCC visibility push(hidden)

// One of the allocator's functions may be made of others. Only the outermost call counts.
enum shim_depth {
	DEPTH_OUTSIDE,
	DEPTH_IN_NEW, // until its first malloc, after which it may throw and never come back
	DEPTH_INSIDE,
};

extern __thread struct shim_thread {
	enum shim_depth depth;
	uint8_t calls; // round and round
	bool is_counted;
} shim_thread __attribute__((tls_model("initial-exec")));

// It never is in a program that has a malloc of its own, which the recorder has to probe.
extern bool shim_is_started;

// For the first call of malloc or its kin. Finds the functions that come next, and opens the channel. False for a call
// that this has led to.
bool shim_start(void);

// The first call can come before any constructor.
static inline bool shim_is_ready(void)
{
	return LIKELY(shim_is_started) || shim_start();
}

void shim_find_allocator(void);
void shim_find_operators(void);
void shim_redirect_extensions(void);

// Runs a step that uses the loader, and leaves the program no sign of it.
void shim_search(void (*step)(void));

// As the loader found it.
const char *shim_path(void);

// Waits for recorders that have fallen far behind, unless they have stopped.
void shim_keep_pace(uint32_t gate);

#pragma GCC visibility pop

// A block can pass from thread to thread, and its events must stay in order.
static inline uint64_t shim_ticks(void)
{
	return __libc_single_threaded ? channel_ticks() : channel_ticks_in_order();
}

static inline __attribute__((always_inline)) void shim_write(uint32_t gate, enum heap_op op, uint32_t stack,
                                                             uint64_t ticks, const void *address, size_t size)
{
	uint32_t bytes = op < HEAP_FREE ? sizeof(struct heap_block) : sizeof(address);
	CHANNEL_EACH_SLOT(slot, gate) {
		struct channel_write write;
		struct heap_block *block = channel_begin(&write, slot, sizeof(*block));
		if (!block)
			continue;
		*block = (struct heap_block){(uintptr_t)address, size};
		channel_end(&write, op, stack, ticks, bytes);
	}
	if (!shim_thread.calls++)
		shim_keep_pace(gate);
}

// Call it once the block is the program's. Its time is then later than that of the free which made it available.
static inline __attribute__((always_inline)) void shim_note_given(enum heap_op op, const void *address, size_t size,
                                                                  const void *frame)
{
	uint32_t gate = channel_gate();
	if (!gate || !address)
		return;
	uint32_t stack = frame ? stack_capture(gate, frame) : 0;
	shim_write(gate, op, stack, shim_ticks(), address, size);
}

// Call it while the block is still the program's.
static inline __attribute__((always_inline)) void shim_note_taken(enum heap_op op, const void *address)
{
	uint32_t gate = channel_gate();
	if (gate && address)
		shim_write(gate, op, 0, shim_ticks(), address, 0);
}

// Returns whether the call is the program's own.
static inline bool shim_enter(enum shim_depth *depth_out)
{
	enum shim_depth depth = EXCHANGE(shim_thread.depth, DEPTH_INSIDE);
	*depth_out = depth == DEPTH_IN_NEW ? DEPTH_OUTSIDE : depth;
	return depth == DEPTH_OUTSIDE;
}

// The body of a function that gives the block which `call` does.
#define SHIM_GIVE(op, size, call) \
	enum shim_depth depth; \
	bool counts = shim_enter(&depth); \
	void *given = (call); \
	if (LIKELY(counts)) \
		shim_note_given(op, given, size, __builtin_frame_address(0)); \
	shim_thread.depth = depth; \
	return given

// Returns the depth to go back to.
static inline __attribute__((always_inline)) enum shim_depth shim_begin_free(const void *block)
{
	enum shim_depth depth = EXCHANGE(shim_thread.depth, DEPTH_INSIDE);
	if (LIKELY(depth != DEPTH_INSIDE))
		shim_note_taken(HEAP_FREE, block);
	return depth;
}

struct shim_resize {
	const void *old;
	enum shim_depth depth;
	bool counts;
};

static inline __attribute__((always_inline)) struct shim_resize shim_begin_resize(const void *old)
{
	struct shim_resize resize = {old};
	resize.counts = shim_enter(&resize.depth);
	if (resize.counts)
		shim_note_taken(HEAP_MOVED, old);
	return resize;
}

static inline __attribute__((always_inline)) void shim_end_resize(struct shim_resize resize, const void *block,
                                                                  size_t size, const void *frame)
{
	if (resize.counts && (block || !size))
		shim_note_given(resize.old ? HEAP_REALLOC : HEAP_MALLOC, block, size, frame);
	else if (resize.counts)
		shim_note_given(HEAP_KEPT, resize.old, 0, NULL);
	shim_thread.depth = resize.depth;
}
