// The C library's functions.
#include <dlfcn.h>
#include <malloc.h>
#include <string.h>

#include "base/scope.h"
#include "heap/shim.h"

// clang-format off
#define FUNCTIONS(F) \
	F(malloc) F(calloc) F(realloc) F(reallocarray) F(memalign) F(aligned_alloc) F(posix_memalign) F(valloc) \
	F(pvalloc) F(free)
// clang-format on

#define DECLARE_NEXT(name) __typeof__(name) *name;
static struct {
	FUNCTIONS(DECLARE_NEXT)
} next;

void shim_find_allocator(void)
{
#define FIND_NEXT(name) next.name = dlsym(RTLD_NEXT, #name);
	FUNCTIONS(FIND_NEXT)
}

// For a dlsym that allocates, as some that are preloaded do.
static _Alignas(max_align_t) char early[16 << 10];

static void *allocate_early(size_t size)
{
	static size_t used;
	if (size >= sizeof(early) - used)
		return NULL;
	return early + EXCHANGE(used, MIN(used + (size | (sizeof(max_align_t) - 1)) + 1, sizeof(early)));
}

static inline bool is_early(const void *block)
{
	return (uintptr_t)block - (uintptr_t)early < sizeof(early);
}

// Returns whether the call is the program's own.
static inline bool enter(enum shim_depth *depth_out)
{
	enum shim_depth depth = EXCHANGE(shim_thread.depth, DEPTH_INSIDE);
	*depth_out = depth == DEPTH_IN_NEW ? DEPTH_OUTSIDE : depth;
	return depth == DEPTH_OUTSIDE;
}

// The body of a function that gives the block which `call` does.
#define GIVE(op, size, call) \
	if (!shim_is_ready()) \
		return allocate_early(size); \
	enum shim_depth depth; \
	bool counts = enter(&depth); \
	void *given = (call); \
	if (LIKELY(counts)) \
		shim_note_given(op, given, size, __builtin_frame_address(0)); \
	shim_thread.depth = depth; \
	return given

EXPORT void *malloc(size_t size)
{
	GIVE(HEAP_MALLOC, size, next.malloc(size));
}

EXPORT void *calloc(size_t count, size_t size)
{
	GIVE(HEAP_CALLOC, count * size, next.calloc(count, size));
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	GIVE(HEAP_ALIGNED, size, next.memalign(alignment, size));
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	GIVE(HEAP_ALIGNED, size, next.aligned_alloc(alignment, size));
}

EXPORT void *valloc(size_t size)
{
	GIVE(HEAP_ALIGNED, size, next.valloc(size));
}

EXPORT void *pvalloc(size_t size)
{
	GIVE(HEAP_ALIGNED, size, next.pvalloc(size));
}

EXPORT int posix_memalign(void **block_out, size_t alignment, size_t size)
{
	if (!shim_is_ready())
		return ENOMEM;
	enum shim_depth depth;
	bool counts = enter(&depth);
	int error = next.posix_memalign(block_out, alignment, size);
	if (counts && !error)
		shim_note_given(HEAP_ALIGNED, *block_out, size, __builtin_frame_address(0));
	shim_thread.depth = depth;
	return error;
}

static void *move_early(const char *old, size_t size)
{
	void *block = shim_is_started ? next.malloc(size) : allocate_early(size);
	if (block && old)
		memmove(block, old, MIN(size, (size_t)(early + sizeof(early) - old)));
	return block;
}

// With `is_array` false, `count` is 1.
static inline __attribute__((always_inline)) void *resize(void *old, bool is_array, size_t count, size_t size,
                                                          const void *frame)
{
	size_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes))
		bytes = SIZE_MAX;
	if (!shim_is_ready() || is_early(old))
		return move_early(old, bytes);
	enum shim_depth depth;
	bool counts = enter(&depth);
	if (counts)
		shim_note_taken(HEAP_MOVED, old);
	void *block = is_array ? next.reallocarray(old, count, size) : next.realloc(old, size);
	if (counts && (block || !bytes))
		shim_note_given(old ? HEAP_REALLOC : HEAP_MALLOC, block, bytes, frame);
	else if (counts)
		shim_note_given(HEAP_KEPT, old, 0, NULL);
	shim_thread.depth = depth;
	return block;
}

EXPORT void *realloc(void *old, size_t size)
{
	return resize(old, false, 1, size, __builtin_frame_address(0));
}

EXPORT void *reallocarray(void *old, size_t count, size_t size)
{
	return resize(old, true, count, size, __builtin_frame_address(0));
}

EXPORT void free(void *block)
{
	if (!block || is_early(block) || !shim_is_ready())
		return;
	enum shim_depth depth = EXCHANGE(shim_thread.depth, DEPTH_INSIDE);
	if (LIKELY(depth != DEPTH_INSIDE))
		shim_note_taken(HEAP_FREE, block);
	next.free(block);
	shim_thread.depth = depth;
}
