// `stacks CASE`: places where unwinders go wrong. Each case is a function that main calls.
#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "workload.h"

enum {
	WORK_MS = 200,
	TWIN_CALLS = 1500,
	SHARED_DEPTH = 12
};

FRAME static void work(void)
{
	burn(WORK_MS / 2);
	for (int i = 0; i < 20; i++)
		nap(1000);
}

FRAME static void recurse(int depth)
{
	char frame[1024];
	memset(frame, depth, sizeof(frame));
	if (depth > 1)
		recurse(depth - 1);
	else
		work();
	__asm__ volatile("" : : "r"(frame) : "memory");
}

FRAME static void deep(void)
{
	recurse(300);
}

FRAME static void moderately_deep(void)
{
	recurse(10);
}

FRAME static void wide(void)
{
	char frame[128 << 10];
	memset(frame, 1, sizeof(frame));
	work();
	__asm__ volatile("" : : "r"(frame) : "memory");
}

// The pages in the middle of this frame do not exist.
FRAME static void hollow(void)
{
	char frame[128 << 10];
	work();
	__asm__ volatile("" : : "r"(frame) : "memory");
}

// The naps mark the stretch in which every sample must have the caller.
#define REPEAT(statement) \
	nap(1000); \
	for (struct budget budget = budget_start(WORK_MS); budget_remains(&budget);) \
		for (int i = 0; i < 1000; i++) { \
			statement; \
		} \
	nap(1000)

static volatile int sink;

// Mostly prologue and epilogue, where the rule for finding the caller changes with each instruction.
FRAME static int tiny_function(int value)
{
	__asm__ volatile("imul %0, %0" : "+r"(value) : : "rbx", "rbp", "r12", "r13");
	return value;
}

FRAME static void tiny(void)
{
	REPEAT(sink = tiny_function(i));
}

// The stub is one jump, which samples hardly ever hit, so its page is dropped and each call faults there. The caller
// is on another page.
__attribute__((aligned(4096))) FRAME static void plt(void)
{
	uintptr_t stub;
	__asm__("lea toascii@PLT(%%rip), %0" : "=r"(stub));
	nap(1000);
	for (struct budget budget = budget_start(WORK_MS); budget_remains(&budget);) {
		madvise((void *)(stub & -4096UL), 4096, MADV_DONTNEED);
		sink = (toascii)(sink);
	}
	nap(1000);
}

FRAME static void vdso(void)
{
	struct timespec now;
	REPEAT(clock_gettime(CLOCK_MONOTONIC, &now));
}

static volatile sig_atomic_t handled;

FRAME static void on_signal(int number)
{
	(void)number;
	burn(2);
	nap(200);
	handled++;
}

// The signals land on any instruction of this loop and of the tiny function.
FRAME static void take_signals(int flags)
{
	REQUIRE(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags}, NULL) == 0);
	for (int sent = 0; sent < 50; sent++) {
		setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1000}, NULL);
		while (handled == sent)
			sink = tiny_function(sent);
	}
}

FRAME static void signals(void)
{
	nap(1000);
	take_signals(0);
	nap(1000);
}

FRAME static void alternate_stack(void)
{
	static char stack[64 << 10];
	REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, NULL) == 0);
	take_signals(SA_ONSTACK);
}

FRAME static void shared_path(int depth)
{
	static void *first_frame;
	if (depth > 1) {
		shared_path(depth - 1);
		return;
	}
	first_frame = first_frame ? first_frame : __builtin_frame_address(0);
	REQUIRE(first_frame == __builtin_frame_address(0));
	nap(200);
}

FRAME static void twin_a(void)
{
	shared_path(SHARED_DEPTH);
}

FRAME static void twin_b(void)
{
	shared_path(SHARED_DEPTH);
}

static char order[TWIN_CALLS + 1];

// Two paths that differ in one distant return address. The first has time to be learned before the second appears.
FRAME static void twins(void)
{
	uint32_t state = 1;
	for (int i = 0; i < TWIN_CALLS; i++) {
		state = state * 1664525 + 1013904223;
		order[i] = i > TWIN_CALLS / 3 && state >> 31 ? 'b' : 'a';
		(order[i] == 'a' ? twin_a : twin_b)();
	}
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
	        {"deep", deep},   {"moderately_deep", moderately_deep},
	        {"wide", wide},   {"hollow", hollow},
	        {"tiny", tiny},   {"plt", plt},
	        {"vdso", vdso},   {"signals", signals},
	        {"twins", twins}, {"alternate_stack", alternate_stack},
	};
	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		cases[i].run();
		report(", \"order\": \"%s\"", order);
		return 0;
	}
	give_up("the argument names a case");
}
