// The code that a perf.data's addresses lie in: what each process has mapped, the files behind it, and their names.
#pragma once

#include "import/perf/sample.h"
#include "symbols/names.h"
#include "symbols/space.h"
#include "symbols/symbol_index.h"

struct binary {
	struct frame_set frames;
	struct build_id build_id;
	uint64_t inode; // 0 if unknown
	bool was_sought;
	bool is_low;         // a vDSO below 4 GiB, and so a 32-bit one
	struct image *image; // NULL if it was not found, or is not for x86
	char *found_path;
	struct {
		uint64_t address, size;
	} code; // as linked, by a file that is no image

	uint64_t kernel_bytes;
	const char *function;  // of a BPF program, which is one
	const char *reference; // the kernel's symbol that its addresses count from
	int32_t pid;           // of generated code
	const char *jitdump;
};

struct code {
	struct perf_file *file;
	struct machine *machine;
	bool is_x86;
	struct names_search search;
	struct symbol_index index;

	VEC(struct binary *) binaries; // by the id of the key
	struct strings keys;
	struct binary *kernel;
	struct space kernel_space;
	VEC(struct process_code {
		struct space space;
		uint64_t generation; // changes whenever an address may have come to mean something else
	}) processes;                // by id
	uint64_t generation, kernel_generation;
	size_t inherited_count; // of mappings
	struct frame_set unknown, unknown_kernel;

	bool sought_kallsyms;
	struct kallsyms *kallsyms; // NULL if there are none for that kernel
	struct walker *walker;
};

void code_init(struct code *code, struct perf_file *file);
void code_cleanup(struct code *code);

// Each takes a record of that name.
void code_on_mmap(struct code *code, struct perf_record record);
void code_on_ksymbol(struct code *code, struct perf_record record);

void code_inherit(struct code *code, uint32_t parent, uint32_t child);
void code_forget(struct code *code, uint32_t process);
struct process_code *code_of_process(struct code *code, uint32_t process);

// Run-time address minus linked address. It looks for the file on first use.
uint64_t code_bias(struct code *code, const struct mapping *mapping);

// Sets what `binary` has of its file, once.
void code_seek(struct code *code, struct binary *binary);

// A file of perf's cache for a build id, such as "elf", for the caller to free; NULL without a cache or an id.
char *code_cache_path(const struct build_id *id, const char *name);

// Whether the file was recorded under this host name and kernel.
bool code_is_from_here(const struct code *code);

// For an address in a mapping of the kernel, less its bias. NULL if it is unknown.
const char *code_kernel_function(struct code *code, const struct binary *binary, uint64_t offset);

// The stack of a sample, from whichever of its fields tell it.
uint32_t code_stack(struct code *code, const struct perf_sample *sample, uint16_t misc, uint32_t process);

// Names all frames.
void code_write_names(struct code *code);
