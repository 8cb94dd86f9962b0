// The unwinder on this program's own stacks, against the C library's backtrace().
#include <alloca.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "support/process_code.h"
#include "support/unit.h"
#include "unwind/go.h"

#define SEPARATE __attribute__((noinline))

enum {
	COPY_BYTES = 2 << 20,
	ALTERNATE_BYTES = 256 << 10
};

static struct process_code process;
static struct unwind_cache *cache;
static uint64_t seed = 1;
static volatile int sink;

// What the last call of capture() saw.
static uint8_t copy[COPY_BYTES];
static struct unwind_input input;
static void *traced[2 * UNWIND_MOST_FRAMES];
static int traced_count;

static struct unwind_result result;
static struct unwind_dependencies dependencies;

static SEPARATE void capture(void)
{
	static const int order[REG_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
	                                     REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
	                                     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
	static ucontext_t context;
	getcontext(&context);
	input = (struct unwind_input){.stack = copy, .find_code = process_code_find, .context = &process};
	for (size_t i = 0; i < REG_COUNT; i++)
		input.registers[i] = context.uc_mcontext.gregs[order[i]];
	// The kernel does the copying, as it stops at the end of the mapping and knows no sanitizer.
	int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
	input.stack_bytes = pread(memory, copy, sizeof(copy), (off_t)input.registers[REG_SP]);
	close(memory);
	traced_count = backtrace(traced, COUNT_OF(traced));
	sink++;
}

static void walk(void)
{
	unwind(&input, cache, &result, &dependencies);
	for (int round = 0; round < 10; round++)
		assert_true(dependencies_suffice(&input, cache, &seed));
}

// A sanitizer adds an innermost frame to the backtrace, and a thread's may end with a null, so this goes from the root.
static void assert_like_backtrace(uint32_t least_frames)
{
	walk();
	assert_true(result.complete);
	assert_true(dependencies.exact || result.frame_count > UNWIND_MOST_DEPENDENCIES / 2);
	int count = traced_count - !traced[traced_count - 1];
	assert_in_range(result.frame_count, MAX((int)least_frames, count - 1), count);
	for (uint32_t i = 1; i < result.frame_count; i++)
		assert_in_range((uint64_t)traced[count - i] - result.frames[result.frame_count - i], 0, 1);
}

static SEPARATE void descend(int depth, void (*bottom)(void))
{
	if (depth)
		descend(depth - 1, bottom);
	else
		bottom();
	sink++;
}

static SEPARATE void descend_realigned(int depth)
{
	_Alignas(64) volatile char aligned[64];
	volatile char *varying = alloca(random_next(&seed) % 500 + 1);
	varying[0] = aligned[0] = 1;
	if (depth)
		descend_realigned(depth - 1);
	else
		descend(2, capture);
	sink += aligned[0];
}

static void plain_calls_depend_on_little_but_return_addresses(void **state)
{
	(void)state;
	descend(40, capture);
	assert_like_backtrace(42);
	// The C library and a sanitizer may use a frame pointer here and there.
	size_t absolute = 0;
	for (size_t i = 0; i < dependencies.slot_count; i++)
		absolute += !dependencies.slots[i].relative;
	assert_int_equal(absolute, result.frame_count - 1);
}

static void follows_alloca_and_realignment(void **state)
{
	(void)state;
	for (int depth = 0; depth < 8; depth++) {
		descend_realigned(depth);
		assert_like_backtrace(depth + 5);
	}
}

static void *run_thread(void *unused)
{
	descend(3, capture);
	return unused;
}

static void reaches_a_threads_entry(void **state)
{
	(void)state;
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, run_thread, NULL), 0);
	pthread_join(thread, NULL);
	assert_like_backtrace(6);
}

static uint64_t interrupted_ip;

static void handle(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)info;
	interrupted_ip = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	descend(2, capture);
}

static void raise_signal(void)
{
	raise(SIGUSR1);
}

static void capture_in_handler(int flags)
{
	sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = handle, .sa_flags = SA_SIGINFO | flags}, NULL);
	descend(5, raise_signal);
}

static void crosses_a_signal_frame_to_the_exact_instruction(void **state)
{
	(void)state;
	capture_in_handler(0);
	assert_like_backtrace(12);
	size_t found = 0;
	for (size_t i = 0; i < result.frame_count; i++)
		found += result.frames[i] == interrupted_ip;
	assert_int_equal(found, 1);
}

static void an_alternate_stack_ends_at_the_interrupted_instruction(void **state)
{
	(void)state;
	static char alternate[ALTERNATE_BYTES];
	stack_t before;
	sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof(alternate)}, &before);
	capture_in_handler(SA_ONSTACK);
	sigaltstack(&before, NULL);
	walk();
	assert_false(result.complete);
	assert_int_equal(result.frames[result.frame_count - 1], interrupted_ip);
}

static void a_cut_or_zeroed_copy_gives_a_true_beginning(void **state)
{
	(void)state;
	static struct unwind_result whole;
	descend_realigned(3);
	unwind(&input, cache, &whole, &dependencies);
	size_t all_bytes = input.stack_bytes;
	for (size_t kept = dependencies.slots[dependencies.slot_count - 1].offset; kept >= 8; kept -= 8) {
		memset(copy + kept, 0, 8);
		for (int cut = 0; cut < 2; cut++) {
			input.stack_bytes = cut ? kept + 7 : all_bytes;
			unwind(&input, cache, &result, NULL);
			assert_false(result.complete);
			assert_memory_equal(result.frames, whole.frames, result.frame_count * sizeof(*result.frames));
		}
	}
}

static void damaged_stacks_depend_only_on_what_they_list(void **state)
{
	(void)state;
	for (int round = 0; round < 200; round++) {
		round % 2 ? descend_realigned(3) : capture_in_handler(0);
		input.stack_bytes = MIN(input.stack_bytes, 16 << 10);
		unwind(&input, cache, &result, &dependencies);
		uint32_t from = dependencies.slots[random_next(&seed) % dependencies.slot_count].offset;
		uint32_t to = dependencies.slots[random_next(&seed) % dependencies.slot_count].offset;
		memmove(copy + to, copy + from, 8);
		walk();
	}
}

static void too_deep_a_stack_is_incomplete(void **state)
{
	(void)state;
	descend(UNWIND_MOST_FRAMES + 10, capture);
	walk();
	assert_int_equal(result.frame_count, UNWIND_MOST_FRAMES);
	assert_false(result.complete);
	assert_false(dependencies.exact);
}

static void generated_code_is_crossed_by_its_frame_pointer(void **state)
{
	(void)state;
	// push %rbp; mov %rsp,%rbp; sub $32,%rsp; call *%rdi; leave; ret
	static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x20, 0xff, 0xd7, 0xc9, 0xc3};
	uint8_t *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(page, code, sizeof(code));
	process_code_update(&process, getpid(), false);
	capture();
	walk();
	uint32_t direct_count = result.frame_count;
	((void (*)(void (*)(void)))page)(capture);
	walk();
	assert_true(result.complete && dependencies.exact);
	assert_int_equal(result.frame_count, direct_count + 1);
	assert_int_equal(result.frames[1], page + 9);
}

// Like vfork, it keeps its return address in a register.
void call_holding_return(void (*function)(void));
__asm__(".text\n"
        "call_holding_return: .cfi_startproc\n"
        "mov %rbx, -16(%rsp); pop %rbx; sub $32, %rsp\n"
        ".cfi_def_cfa_offset 32; .cfi_register %rip, %rbx; .cfi_offset %rbx, -24\n"
        "movq $0, 24(%rsp); call *%rdi\n"
        "mov %rbx, 24(%rsp); mov 8(%rsp), %rbx; add $24, %rsp; ret\n"
        ".cfi_endproc");

static void descend_and_capture(void)
{
	descend(6, capture);
}

static void finds_a_register_that_cached_rules_skip(void **state)
{
	(void)state;
	call_holding_return(descend_and_capture);
	walk();
	assert_true(result.complete);
	int count = traced_count - !traced[traced_count - 1];
	assert_in_range(result.frame_count, count - 1, count);
}

static void a_go_frame_of_gigabytes_has_no_size(void **state)
{
	(void)state;
	const struct {
		uint32_t header[10], functions[3], record[11];
		uint8_t sizes[8];
	} bytes = {{0xfffffff1, 0x04010000, 1, 0, 0x1000, 96, 0, 0, 96, 40},
	           {0, 12, 16},
	           {[4] = 1},
	           {0, 0xff, 0xff, 0xff, 0xff, 0x0f, 16}};
	struct go_table table;
	struct go_function function;
	int32_t frame_bytes = 0;
	assert_true(go_table_init(&table, (const uint8_t *)&bytes, sizeof(bytes)) &&
	            go_find(&table, 0x1001, &function));
	assert_false(go_frame_bytes(&table, &function, 0x1001, &frame_bytes));
	assert_int_equal(frame_bytes, 0);
}

int main(void)
{
	cache = mem_zalloc(unwind_cache_size());
	backtrace(traced, 1); // loads its library
	process_code_update(&process, getpid(), false);
	const struct CMUnitTest tests[] = {
	        cmocka_unit_test(plain_calls_depend_on_little_but_return_addresses),
	        cmocka_unit_test(follows_alloca_and_realignment),
	        cmocka_unit_test(reaches_a_threads_entry),
	        cmocka_unit_test(crosses_a_signal_frame_to_the_exact_instruction),
	        cmocka_unit_test(an_alternate_stack_ends_at_the_interrupted_instruction),
	        cmocka_unit_test(a_cut_or_zeroed_copy_gives_a_true_beginning),
	        cmocka_unit_test(damaged_stacks_depend_only_on_what_they_list),
	        cmocka_unit_test(too_deep_a_stack_is_incomplete),
	        cmocka_unit_test(generated_code_is_crossed_by_its_frame_pointer),
	        cmocka_unit_test(finds_a_register_that_cached_rules_skip),
	        cmocka_unit_test(a_go_frame_of_gigabytes_has_no_size),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
