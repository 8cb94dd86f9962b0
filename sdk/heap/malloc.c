// The C library's functions.
#include <dlfcn.h>
#include <malloc.h>
#include <string.h>

#include "base/scope.h"
#include "heap/shim.h"

#define DECLARE_NEXT(name) __typeof__(name) *name;
static struct {
	SHIM_C_FUNCTIONS(DECLARE_NEXT)
} next;

void shim_find_allocator(void)
{
#define FIND_NEXT(name) next.name = dlsym(RTLD_NEXT, #name);
	SHIM_C_FUNCTIONS(FIND_NEXT)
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

#define GIVE(op, size, call) \
	if (!shim_is_ready()) \
		return allocate_early(size); \
	SHIM_GIVE(op, size, call)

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
	bool counts = shim_enter(&depth);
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
	struct shim_resize resize = shim_begin_resize(old);
	void *block = is_array ? next.reallocarray(old, count, size) : next.realloc(old, size);
	shim_end_resize(resize, block, bytes, frame);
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
	enum shim_depth depth = shim_begin_free(block);
	next.free(block);
	shim_thread.depth = depth;
}
