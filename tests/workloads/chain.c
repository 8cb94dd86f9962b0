// main > outer > middle (inlined) > inner, which computes for 60 ms and sleeps 5 times. Built in many ways.
//
// `chain wait` first waits for its input to end; `chain brief` computes for 5 ms and sleeps once.
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "workload.h"

FRAME static void inner(bool brief)
{
	burn(brief ? 5 : 60);
	for (int i = 0; i < (brief ? 1 : 5); i++)
		nap(1000);
}

__attribute__((always_inline)) static inline void middle(bool brief)
{
	inner(brief);
}

FRAME static void outer(bool brief)
{
	middle(brief);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	report(", \"mode\": \"%s\"", mode);
	if (!strcmp(mode, "wait"))
		getchar();
	outer(!strcmp(mode, "brief"));
	return 0;
}
