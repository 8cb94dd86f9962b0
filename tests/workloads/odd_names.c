// Threads with names that break parsers and terminals, working in a function whose name is 64 KiB long.
#include <sys/prctl.h>
#include <unistd.h>

#include "workload.h"

#define TIMES_16(text) text text text text text text text text text text text text text text text text

static const char *const names[] = {"a) R 1 (", "two\nlines", "cut \xe2\x82", "\x1b[31m;<b>&\",'"};
static int tids[4];

void long_named(void) __asm__(TIMES_16(TIMES_16(TIMES_16("sixteen_letters_"))));

FRAME void long_named(void)
{
	burn(40);
	nap(1000);
}

static void *run_named(void *argument)
{
	int *tid = argument;
	*tid = gettid();
	prctl(PR_SET_NAME, names[tid - tids]);
	long_named();
	return NULL;
}

int main(void)
{
	for (int i = 0; i < 4; i++)
		pthread_join(start_thread(run_named, &tids[i]), NULL);
	report(", \"tids\": [%d, %d, %d, %d]", tids[0], tids[1], tids[2], tids[3]);
	return 0;
}
