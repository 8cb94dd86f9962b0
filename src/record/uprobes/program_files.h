// The ELF files that a command will load when it starts, or that a running process has loaded. A zeroed list is empty.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vec.h"

struct program_file {
	char *path; // as the process sees it, without links
	int fd;
	int root_fd; // of the process, or -1
};

struct program_files {
	struct program_file *items;
	size_t count, capacity;
	// If it is set, a process's other files are not opened.
	bool (*wants)(const void *context, const char *module);
	const void *context;
};

// One file, opened with the rights of the user who ran the recorder.
bool program_files_add_path(struct program_files *files, const char *path, struct error *err);

// The program as a shell would find it, or its interpreter, and the libraries that it is linked with.
bool program_files_add_command(struct program_files *files, const char *program, struct error *err);

bool program_files_add_process(struct program_files *files, pid_t pid, struct error *err);

// Every process that can be seen.
void program_files_add_machine(struct program_files *files);

void program_files_cleanup(struct program_files *files);

// The link in /proc that leads to the very file of a mapping, even if it is deleted or in a container.
struct mapped_link {
	char path[64];
};
struct mapped_link mapped_link(uint32_t pid, uint64_t start, uint64_t end);
