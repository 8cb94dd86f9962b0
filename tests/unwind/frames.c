// Goes through each kind of frame once, for unwind_steps to check at every instruction.
#include <alloca.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static volatile int sink;

static SEPARATE void use(volatile char *bytes)
{
	bytes[0] = 1;
}

// Hand-written, with no unwind information, and with data in the frame pointer.
void bare(void);
void red_zone(void);
void _fini(void); // the C library describes it no better
#ifdef __x86_64__
__asm__(".text\n"
        "bare: push %rbx; push %rbp; mov $1, %ebp; mov $2, %ebx; pop %rbp; pop %rbx; ret\n"
        ".type bare, @function; .size bare, . - bare");
// Like OpenSSL's SHA-2, it keeps its frame's address below the stack pointer: CFA = [rsp - 8] + 8.
__asm__("red_zone: .cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax; and $-64, %rsp; mov %rax, -8(%rsp)\n"
        ".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8; xor %eax, %eax; mov -8(%rsp), %rsp\n"
        ".cfi_def_cfa %rsp, 8; ret; .cfi_endproc");
#else
void red_zone(void)
{
}

void bare(void)
{
}
#endif

static int compare(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static SEPARATE void call_libraries(void)
{
	int numbers[] = {3, 1, 2};
	qsort(numbers, 3, sizeof(*numbers), compare);
	// Reading the clock would start over at each tick, and steps are slow.
	struct timespec resolution;
	clock_getres(CLOCK_MONOTONIC, &resolution);
	sink = (int)time(NULL);
	bare();
	red_zone();
	sink = getppid();
}

static SEPARATE void realign(int size)
{
	_Alignas(64) char aligned[64];
	use(aligned);
	use(alloca(size));
	call_libraries();
	use(aligned);
}

static SEPARATE void recurse(int depth)
{
	use(alloca(depth * 16 + 1));
	if (depth)
		recurse(depth - 1);
	else
		realign(sink % 64 + 1);
	sink++;
}

static void *run_thread(void *unused)
{
	recurse(1);
	return unused;
}

int main(void)
{
	__asm__ volatile("int3");
	recurse(3);
	pthread_t thread;
	int status = pthread_create(&thread, NULL, run_thread, NULL) || pthread_join(thread, NULL);
	_fini();
	_exit(status);
}
