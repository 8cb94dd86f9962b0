// Functions that leave in every way there is, USDT probes and variables. Every count is known.
//
// Without arguments it runs once. With "serve" each byte of input is an order, and is answered by a line.
#define _SDT_HAS_SEMAPHORES 1
#include <atomic>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

extern "C" {
#include "workload.h"

extern int library_level; // the linker gives the program a copy
int library_step(int by);
}

__attribute__((section(".probes"))) volatile unsigned short shop_order_semaphore, shop_idle_semaphore;

enum class Mode : signed char {
	FAILED = -3,
	IDLE
};

struct Queue {
	short depth;
};

struct Counts {
	long total;
};

struct Stats : Counts {
	int queue_depth;
	unsigned low : 3;
	int middle : 7;
	bool is_busy;
	Mode mode;
	double load;
	std::atomic<long> served;
	Queue grid[2][3], *current;
	char secret[16];
} stats;

static volatile int sink;
static jmp_buf rescue;
static ucontext_t main_context, fiber_context;

FRAME static int job_leaf(int n)
{
	return n + 1;
}

FRAME static int job_recurse(int n)
{
	return n ? job_leaf(job_recurse(n - 1)) * 3 % 7 : 0;
}

FRAME static int unchosen(int n)
{
	return job_leaf(n) * 3;
}

#define ENDS_BY_JUMPING __attribute__((noipa, optimize("optimize-sibling-calls")))

ENDS_BY_JUMPING static int job_tail(int n)
{
	return unchosen(n + 1);
}

ENDS_BY_JUMPING static int job_tail_chosen(int n)
{
	return job_leaf(n + 1);
}

ENDS_BY_JUMPING static int job_tail_pointer(int (*function)(int))
{
	return function(1);
}

FRAME static void job_switch(int n)
{
	// clang-format off
	switch (n) {
	case 0: sink += 3; break;
	case 1: sink *= 5; break;
	case 2: sink -= 7; break;
	case 3: sink ^= 11; break;
	case 4: sink |= 13; break;
	case 5: sink <<= 1; break;
	}
	// clang-format on
}

FRAME static void job_throw()
{
	throw 1;
}

FRAME static void job_pass()
{
	job_throw();
}

FRAME static void job_catch()
{
	try {
		job_pass();
	} catch (int) {
		job_leaf(0);
	}
}

FRAME static void job_jump()
{
	longjmp(rescue, 1);
}

FRAME static void job_rescue()
{
	if (!setjmp(rescue))
		job_jump();
	job_leaf(0);
}

FRAME static void job_yield()
{
	swapcontext(&fiber_context, &main_context);
}

FRAME static void job_resume()
{
	swapcontext(&main_context, &fiber_context);
}

FRAME static void job_nap()
{
	nap(1000);
}

FRAME static void job_exit()
{
	exit(0);
}

FRAME static int job_wait()
{
	report(",\"listeners\":%d", shop_order_semaphore);
	return getchar();
}

namespace shop
{
template <typename Item> struct Basket {
	FRAME static int weigh(Item item)
	{
		return (int)item + 1;
	}
};
} // namespace shop

// Its second byte looks like a return, and a breakpoint there would change the answer.
extern "C" int odd_data_in_code();
__asm__(".pushsection .text\n"
        ".type odd_data_in_code, @function\n"
        "odd_data_in_code: movzbl 1f+1(%rip), %eax; ret\n"
        "1: .byte 0x50, 0xc3\n"
        ".size odd_data_in_code, . - odd_data_in_code\n"
        ".popsection");

FRAME static void place_order(int number, const char *item)
{
	double price = number / 4.0;
	if (shop_order_semaphore)
		STAP_PROBE5(shop, order, -number, item, price, 7, stats.total);
}

static void run_fiber()
{
	static char stack[64 << 10];
	getcontext(&fiber_context);
	fiber_context.uc_stack = {stack, 0, sizeof(stack)};
	fiber_context.uc_link = &main_context;
	makecontext(&fiber_context, job_yield, 0);
	job_resume();
	job_resume();
}

FRAME static void run_all()
{
	char item[] = "tea \"green\"";
	stats.total = 1L << 40;
	for (int i = 0; i < 10; i++) {
		sink = job_recurse(3) + job_tail(i) + job_tail_chosen(i) + job_tail_pointer(abs);
		job_switch(i);
		job_catch();
		job_rescue();
		sink = shop::Basket<int>::weigh(i) + shop::Basket<char>::weigh(1) + library_step(0);
		place_order(i, item);
		STAP_PROBE(shop, idle);
	}
	REQUIRE(odd_data_in_code() == 0xc3);
	run_fiber();
	job_nap();
}

static void set_variables(int step)
{
	static Queue spare = {7};
	stats.queue_depth = -step;
	stats.low = step;
	stats.middle = -20 * step;
	stats.is_busy = step == 1;
	stats.mode = Mode::FAILED;
	stats.load = step + 0.25;
	stats.served = 1000 * step;
	stats.grid[1][2].depth = (short)(7 * step);
	stats.current = step == 1 ? &spare : nullptr;
	library_level = 100 * step;
}

static void serve(const char *plugin)
{
	for (int order, step = 0; (order = job_wait()) != EOF;) {
		if (order == 'r')
			run_all();
		if (order == 'v')
			set_variables(++step);
		if (order == 'h')
			for (int i = 0; i < 20000; i++)
				sink = job_recurse(1);
		if (order == 'l')
			REQUIRE(((int (*)(int))dlsym(dlopen(plugin, RTLD_NOW), "plugin_step"))(1));
		if (order == 'f' && fork()) {
			wait(nullptr);
			return;
		}
	}
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		serve(argv[2]);
		return 0;
	}
	run_all();
	report("%s", "");
	job_exit();
}
