// `jit map` or `jit dump`: generated code at one address is first named jit_first, then jit_second.
//
// The names go to /tmp/perf-PID.map, or to jit-PID.dump in the current folder. The code calls first_phase, then
// second_phase, and keeps a frame pointer as JIT compilers do when they are asked to.
#include <elf.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

// push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
static const uint8_t code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};

struct dump_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time_ns, flags;
};

struct dump_code_load {
	uint32_t id, size;
	uint64_t time_ns;
	uint32_t pid, tid;
	uint64_t virtual_address, address, code_size, index;
};

static FILE *open_names(bool dump)
{
	char path[64];
	snprintf(path, sizeof(path), dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	FILE *file = fopen(path, "w+");
	REQUIRE(file);
	if (dump) {
		struct dump_header header = {
		        0x4a695444, 1, sizeof(header), EM_X86_64, 0, getpid(), clock_ns(CLOCK_MONOTONIC), 0};
		fwrite(&header, sizeof(header), 1, file);
		fflush(file);
		// Profilers find the file through this mapping.
		REQUIRE(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) != MAP_FAILED);
	}
	return file;
}

static void name_code(FILE *file, bool dump, uintptr_t address, const char *name)
{
	static uint64_t index;
	if (dump) {
		struct dump_code_load load = {
		        .size = sizeof(load) + strlen(name) + 1 + sizeof(code),
		        .time_ns = clock_ns(CLOCK_MONOTONIC),
		        .pid = getpid(),
		        .tid = gettid(),
		        .virtual_address = address,
		        .address = address,
		        .code_size = sizeof(code),
		        .index = index++,
		};
		fwrite(&load, sizeof(load), 1, file);
		fwrite(name, strlen(name) + 1, 1, file);
		fwrite(code, sizeof(code), 1, file);
	} else {
		fprintf(file, "%lx %zx %s\n", address, sizeof(code), name);
	}
	fflush(file);
}

FRAME static void first_phase(void)
{
	burn(60);
	for (int i = 0; i < 100; i++)
		nap(500);
}

FRAME static void second_phase(void)
{
	burn(60);
	for (int i = 0; i < 50; i++)
		nap(500);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	bool dump = !strcmp(argv[1], "dump");
	FILE *names = open_names(dump);
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(page != MAP_FAILED);
	void (*generated)(void (*)(void)) = (void (*)(void (*)(void)))memcpy(page, code, sizeof(code));

	name_code(names, dump, (uintptr_t)page, "jit_first");
	generated(first_phase);
	name_code(names, dump, (uintptr_t)page, "jit_second");
	generated(second_phase);
	report(", \"address\": \"%p\"", page);
	return 0;
}
