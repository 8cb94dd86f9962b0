#include "heap/shim.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/scope.h"

enum {
	// Less than the backlog at which a recorder would rather drop records than hold the kernel's up.
	MOST_WAITING_CHUNKS = 224,
	NAP_NS = 1000000,
	PATIENCE_NAPS = 2000
};

__thread struct shim_thread shim_thread;
bool shim_is_started;

// Every sanitizer has it.
__attribute__((weak, visibility("default"))) void
__sanitizer_print_stack_trace(void); // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static uint64_t thread_count; // of those that have written and not ended
static pthread_key_t exit_key;
static bool has_exit_key;

static void count_exit(void *unused)
{
	(void)unused;
	__atomic_sub_fetch(&thread_count, 1, __ATOMIC_RELAXED);
}

static void count_thread(void)
{
	enum shim_depth depth = EXCHANGE(shim_thread.depth, DEPTH_INSIDE);
	__atomic_add_fetch(&thread_count, 1, __ATOMIC_RELAXED);
	if (has_exit_key)
		pthread_setspecific(exit_key, &exit_key);
	shim_thread.depth = depth;
}

static void open_channel(void)
{
	enum shim_depth depth = EXCHANGE(shim_thread.depth, DEPTH_INSIDE);
	has_exit_key = !pthread_key_create(&exit_key, count_exit);
	stack_capture_init();
	channel_open(CHANNEL_HEAP);
	shim_thread.depth = depth;
	uint32_t gate = channel_gate();
	if (gate)
		shim_write(gate, HEAP_HELLO, 0, channel_ticks(), NULL, 0);
}

// There is only one thread yet, since starting another allocates.
bool shim_start(void)
{
	static bool is_starting;
	if (EXCHANGE(is_starting, true))
		return false;
	int saved_errno = errno;
	shim_find_allocator();
	shim_is_started = true;
	// A sanitizer allocates while it sets up its own versions of the functions that this would call.
	if (!__sanitizer_print_stack_trace)
		open_channel();
	errno = saved_errno;
	return true;
}

void shim_search(void (*step)(void))
{
	int saved_errno = errno;
	enum shim_depth depth = EXCHANGE(shim_thread.depth, DEPTH_INSIDE);
	step();
	// The first call takes the message of a failed search, and the second frees it.
	while (dlerror())
		continue;
	shim_thread.depth = depth;
	errno = saved_errno;
}

const char *shim_path(void)
{
	Dl_info self;
	return dladdr(&shim_is_started, &self) ? self.dli_fname : "";
}

static __attribute__((constructor)) void finish_starting(void)
{
	shim_find_operators();
	if (shim_is_started)
		shim_search(shim_redirect_extensions);
	if (__sanitizer_print_stack_trace && shim_is_started)
		open_channel();
}

static void wait_for_reader(unsigned slot, unsigned spare_chunks)
{
	static uint64_t given_up_at[CHANNEL_SLOTS]; // the progress plus 1
	uint64_t progress, seen = 0;
	for (unsigned naps = 0; channel_is_full(slot, spare_chunks, &progress); naps++) {
		naps = EXCHANGE(seen, progress) == progress ? naps : 0;
		if (naps == PATIENCE_NAPS)
			__atomic_store_n(&given_up_at[slot], progress + 1, __ATOMIC_RELAXED);
		if (__atomic_load_n(&given_up_at[slot], __ATOMIC_RELAXED) == progress + 1)
			return;
		// The C library's would let the thread be cancelled here.
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){0, NAP_NS}, NULL);
	}
}

// Each thread holds on to the chunk that it wrote to last.
void shim_keep_pace(uint32_t gate)
{
	if (!EXCHANGE(shim_thread.is_counted, true))
		count_thread();
	uint64_t held_chunks =
	        MIN(__atomic_load_n(&thread_count, __ATOMIC_RELAXED), CHANNEL_UNSHARED_CHUNKS + CHANNEL_SHARED_CHUNKS);
	unsigned spare_chunks = CHANNEL_CHUNKS - MOST_WAITING_CHUNKS - held_chunks;
	int saved_errno = errno;
	CHANNEL_EACH_SLOT(slot, gate)
		wait_for_reader(slot, spare_chunks);
	errno = saved_errno;
}

// AddressSanitizer refuses to run behind another library unless it is told to, and asks this.
EXPORT const char *__asan_default_options(void); // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
const char *__asan_default_options(void)         // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
{
	return "verify_asan_link_order=0";
}
