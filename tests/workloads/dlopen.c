// `dlopen A B`: 300 ms in one library, then 100 ms in another at the same address, through the same call stack.
#include <dlfcn.h>

#include "workload.h"

FRAME static void *use_plugin(const char *path, int ms)
{
	void *library = dlopen(path, RTLD_NOW);
	REQUIRE(library);
	void (*run)(int) = (void (*)(int))dlsym(library, "plugin_run");
	run(ms);
	dlclose(library);
	return (void *)run;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3);
	void *addresses[3];
	for (int i = 1; i < argc; i++)
		addresses[i] = use_plugin(argv[i], i == 1 ? 300 : 100);
	REQUIRE(addresses[1] == addresses[2]);
	report(", \"address\": \"%p\"", addresses[1]);
	return 0;
}
