// What the workloads share. Each prints one line of JSON with its pid and whatever it measured, and fails if the
// situation that it exists to set up did not come about.
//
// Work is counted, not timed, so that the answers hold on a busy or emulated machine.
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <time.h>

// A function that keeps its own frame and name: not inlined, cloned, or merged with a twin.
#if __has_attribute(noipa)
#define FRAME __attribute__((noipa))
#else
#define FRAME __attribute__((noinline))
#endif

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition))
__attribute__((noreturn)) void give_up(const char *condition);

int64_t clock_ns(clockid_t clock);

// CPU time, in which a step during which the machine stood still counts for little.
struct budget {
	int64_t left_ns;
	int64_t last_ns;
};
struct budget budget_start(int ms);
int budget_remains(struct budget *budget);

// Computes for long enough to be given about one sample a millisecond at 1 kHz.
void burn(int ms);

// Sleeps exactly once: it tries again if the timer expired before the thread had left its CPU.
void nap(int us);

// Moves the calling thread to the index'th of the CPUs that the process began with, counting round; returns that CPU.
int pin(int index);

pthread_t start_thread(void *(*function)(void *), void *argument);

// Returns once a thread of this process has left its CPU in the given system call.
void await_blocked(int tid, long system_call);

// Prints the line of JSON; `format` gives its other members, each after a comma.
__attribute__((format(printf, 1, 2))) void report(const char *format, ...);
