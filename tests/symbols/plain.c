// Code to be named, never run: inlined calls, a cold part, aliases, calls through stubs, and sizeless assembly.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static volatile int sink;

// NOLINTNEXTLINE(readability-redundant-declaration): it sends the caller's branch to a cold part
__attribute__((cold)) int puts(const char *text);

static inline __attribute__((always_inline)) void inner(int value)
{
	sink = value * 7; // the innermost line
}

static inline __attribute__((always_inline)) void middle(int value)
{
	inner(value + sink); // the middle line
}

__attribute__((noinline)) int exported(int value)
{
	middle(value); // the outer line
	if (value == 12345) {
		puts("rare");
		abort();
	}
	return sink;
}
int __libc_exported(int value) __attribute__((alias("exported")));

static __attribute__((noinline)) int hidden(int value, int scale)
{
	for (int i = 0; i < value; i++)
		sink += i * scale;
	return sink;
}

void bare(void);
__asm__(".text\n.globl bare\nbare:\nnop\nnop\nnop\nret\n");

int main(int argc, char **argv)
{
	bare();
	return exported(argc) + hidden((int)strlen(argv[0]), 3);
}
