// Uses each form of new and delete. As a program it does so once, and again for each byte of input if it has an
// argument. As a library it is named by NAME, and its frame has FRAME_BYTES.
#include <cstdlib>
#include <new>
#include <unistd.h>

extern "C" {
#include "workload.h"
}

#ifndef NAME
#define NAME use_operators
#define FRAME_BYTES 1
#endif

struct plain {
	char bytes[201];
};

struct alignas(256) aligned {
	char bytes[256];
};

static volatile size_t too_much = SIZE_MAX / 4;
static void *volatile kept;

template <typename type> static inline __attribute__((always_inline)) type *keep(type *block)
{
	kept = block;
	return block;
}

extern "C" {
__attribute__((weak)) void *mallocx(size_t size, int flags);
__attribute__((weak)) void dallocx(void *block, int flags);
__attribute__((weak)) void tc_free(void *block);

FRAME void swap_in_plugin(void *block)
{
	free(block);
	REQUIRE(malloc(402));
}

// Frees the block with one of the allocator's own functions, if it has any.
FRAME void free_in_plugin(void *block)
{
	if (dallocx) {
		dallocx(block, 0);
		dallocx(mallocx(309, 0), 0);
	} else if (tc_free) {
		tc_free(block);
	}
}
}

extern "C" FRAME void NAME()
{
	volatile char frame[FRAME_BYTES];
	frame[0] = 0;
	bool has_thrown = false;
	try {
		keep(new char[too_much]);
	} catch (const std::bad_alloc &) {
		has_thrown = true;
	}
	REQUIRE(has_thrown && !keep(new (std::nothrow) char[too_much]));
	delete keep(new plain);
	delete[] keep(new char[202]);
	delete[] keep(new (std::nothrow) char[203]);
	aligned *block = keep(new aligned);
	REQUIRE(reinterpret_cast<uintptr_t>(kept) % 256 == 0);
	delete block;
	keep(new char[204 + frame[0]]);
}

extern "C" void work()
{
	NAME();
}

int main(int argc, char **)
{
	char order;
	do {
		work();
		report("%s", "");
	} while (argc > 1 && read(STDIN_FILENO, &order, 1) == 1);
}
