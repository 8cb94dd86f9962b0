// C++'s new and delete, which jemalloc and tcmalloc serve without malloc.
//
// Each has up to three arguments, all in registers, so one type passes on any. Exceptions go through these frames by
// their unwind tables, and find nothing to clean up.
#include <dlfcn.h>
#include <malloc.h>

#include "base/heap_operators.h"
#include "base/scope.h"
#include "heap/shim.h"

typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

// NULL in a program that is not C++, though it may load a library that is.
#define DECLARE_NEW(name, is_aligned) new_function *name;
#define DECLARE_DELETE(name) delete_function *name;
static struct {
	HEAP_NEW_OPERATORS(DECLARE_NEW)
	HEAP_DELETE_OPERATORS(DECLARE_DELETE)
} next;

static bool has_searched;

static void find_operators(void)
{
	free(malloc(1)); // starts the shim, if it gets there
#define FIND_NEXT(name, ...) next.name = dlsym(RTLD_NEXT, #name);
	if (dlsym(RTLD_NEXT, "_Znwm")) {
		HEAP_NEW_OPERATORS(FIND_NEXT)
		HEAP_DELETE_OPERATORS(FIND_NEXT)
	}
}

// Not a part of shim_start, since it allocates: the program's own malloc may be waiting for that with a lock held.
void shim_find_operators(void)
{
	if (has_searched)
		return;
	shim_search(find_operators);
	__atomic_store_n(&has_searched, true, __ATOMIC_RELEASE);
}

// The first call can come before the shim's constructor.
static inline bool is_in_service(void)
{
	if (!LIKELY(__atomic_load_n(&has_searched, __ATOMIC_ACQUIRE)))
		shim_find_operators();
	return shim_is_started;
}

// What the calling library would have had: only that can call the new-handler and throw. One operator may jump to
// another, whose caller then seems to be the shim.
static new_function *find_for_caller(const char *name, const void *frame)
{
	static __thread void *library __attribute__((tls_model("initial-exec")));
	Dl_info caller, self;
	if (dladdr(((void *const *)frame)[1], &caller) && dladdr(&next, &self) && caller.dli_fbase != self.dli_fbase) {
		library = dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
		// It stays loaded, since it is waiting for this call.
		if (library)
			dlclose(library);
	}
	return library ? dlsym(library, name) : NULL;
}

static void *new_by_malloc(const char *name, bool is_aligned, size_t size, size_t second, size_t third,
                           const void *frame)
{
	void *block = is_aligned ? memalign(second, size) : malloc(size);
	if (block)
		return block;
	enum shim_depth depth = EXCHANGE(shim_thread.depth, DEPTH_INSIDE);
	new_function *function = find_for_caller(name, frame);
	shim_thread.depth = depth == DEPTH_INSIDE ? depth : DEPTH_IN_NEW;
	if (!function)
		abort();
	return function(size, second, third);
}

static inline __attribute__((always_inline)) void *give(new_function *const *function, const char *name,
                                                        bool is_aligned, size_t size, size_t second, size_t third,
                                                        const void *frame)
{
	bool counts = is_in_service() && shim_thread.depth == DEPTH_OUTSIDE;
	if (counts)
		shim_thread.depth = DEPTH_IN_NEW;
	void *block = *function ? (*function)(size, second, third)
	                        : new_by_malloc(name, is_aligned, size, second, third, frame);
	if (counts) {
		shim_thread.depth = DEPTH_INSIDE;
		shim_note_given(HEAP_NEW, block, size, frame);
		shim_thread.depth = DEPTH_OUTSIDE;
	}
	return block;
}

static inline void take(delete_function *const *function, void *block, size_t second, size_t third)
{
	bool counts = is_in_service() && shim_thread.depth != DEPTH_INSIDE;
	enum shim_depth depth = EXCHANGE(shim_thread.depth, DEPTH_INSIDE);
	if (counts)
		shim_note_taken(HEAP_DELETE, block);
	if (*function)
		(*function)(block, second, third);
	else
		free(block);
	shim_thread.depth = depth;
}

#define DEFINE_NEW(name, is_aligned) \
	EXPORT new_function name; \
	void *name(size_t size, size_t second, size_t third) \
	{ \
		return give(&next.name, #name, is_aligned, size, second, third, __builtin_frame_address(0)); \
	}

#define DEFINE_DELETE(name) \
	EXPORT delete_function name; \
	void name(void *block, size_t second, size_t third) \
	{ \
		take(&next.name, block, second, third); \
	}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
HEAP_NEW_OPERATORS(DEFINE_NEW)
HEAP_DELETE_OPERATORS(DEFINE_DELETE)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
