// A library that is built twice, with the same code under two names.
#include "workload.h"

FRAME static void plugin_work(int ms)
{
	burn(ms);
	for (int i = 0; i < 300; i++)
		nap(500);
}

void plugin_run(int ms)
{
	plugin_work(ms);
}
