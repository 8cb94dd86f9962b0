// Names the frames of programs, of the kernel and of generated code.
#include <fcntl.h>
#include <time.h>

#include "base/file.h"
#include "base/parallel.h"
#include "import/perf/code.h"
#include "symbols/addresses.h"
#include "symbols/elf_file.h"
#include "symbols/frame_name.h"
#include "symbols/jit.h"
#include "symbols/kallsyms.h"
#include "symbols/names_files.h"

struct task {
	struct code *code;
	struct binary *binary;
	struct arena arena;
	struct frame_name *names; // NULL if there are none
	enum name_detail detail;
};

static bool is_running_kernel(const struct code *code)
{
	const struct build_id *id = &code->kernel->build_id;
	SCOPED(buffer) struct buffer notes = {0};
	return id->size ? file_read_path("/sys/kernel/notes", &notes, 1 << 20) && notes.count &&
	                          memmem(notes.items, notes.count, id->bytes, id->size)
	                : code_is_from_here(code);
}

// Addresses count from the start of each module, so those of another boot serve as well.
static void seek_kallsyms(struct code *code)
{
	if (EXCHANGE(code->sought_kallsyms, true) || !code->kernel)
		return;
	SCOPED(mem) char *cached = code_cache_path(&code->kernel->build_id, "kallsyms");
	SCOPED(fd) int fd = cached ? file_open_regular(AT_FDCWD, cached) : -1;
	struct error ignored;
	if (fd >= 0 && kallsyms_load(fd, &code->kallsyms, &ignored) && !kallsyms_module_start(code->kallsyms, "kernel"))
		kallsyms_free(MOVE(code->kallsyms));
	if (!code->kallsyms && is_running_kernel(code))
		kallsyms_load_running(&code->kallsyms, &ignored);
}

const char *code_kernel_function(struct code *code, const struct binary *binary, uint64_t offset)
{
	if (binary->function)
		return binary->function;
	seek_kallsyms(code);
	uint64_t start = code->kallsyms ? kallsyms_module_start(code->kallsyms, binary->frames.name) : 0;
	struct kernel_symbol symbol;
	return start && kallsyms_find(code->kallsyms, start + offset, &symbol) &&
	                       !strcmp(symbol.module, binary->frames.name)
	               ? symbol.name
	               : NULL;
}

// Where a vmlinux has the symbol that perf counted from.
static uint64_t kernel_start(struct names_files files, const char *reference)
{
	for (size_t i = 0; i < files.count; i++) {
		const struct section *head =
		        strcmp(reference, "_text") ? NULL : elf_file_section(files.all[i], ".head.text");
		const struct section *text = elf_file_section(files.all[i], ".text");
		if (text)
			return head ? MIN(head->header.sh_addr, text->header.sh_addr) : text->header.sh_addr;
	}
	return 0;
}

static void name_from_files(struct task *task)
{
	const struct binary *binary = task->binary;
	const struct frame_set *frames = &binary->frames;
	if (binary->image)
		image_load_tables(binary->image);
	SCOPED(names)
	struct names *names =
	        names_open(&(struct names_subject){frames->name, binary->found_path ? binary->found_path : frames->path,
	                                           binary->build_id, binary->image, -1});
	names_deepen(names, &task->code->search);
	task->detail = names_detail(names);
	uint64_t start = binary->reference ? kernel_start(names_files(names), binary->reference) : 0;
	if (binary->reference ? !start : !task->detail && !binary->image)
		return;
	SCOPED(mem) uint64_t *addresses = mem_zarray(frames->addresses.count, sizeof(*addresses));
	for (size_t i = 0; i < frames->addresses.count; i++)
		addresses[i] = start + frames->addresses.items[i];
	task->names = arena_alloc(&task->arena, frames->addresses.count * sizeof(*task->names));
	names_lookup(names, addresses, frames->addresses.count, &task->arena, task->names);
}

// Only one task is the kernel's, so it can load the kernel's symbols beside the others.
static void run_task(void *context, size_t job, unsigned worker)
{
	(void)worker;
	struct task *task = (struct task *)context + job;
	if (task->binary == task->code->kernel)
		seek_kallsyms(task->code);
	if (task->binary != task->code->kernel || !task->code->kallsyms)
		name_from_files(task);
}

static void write_task(const struct task *task)
{
	struct trace_writer *writer = task->code->file->import->writer;
	const struct frame_set *frames = &task->binary->frames;
	for (size_t i = 0; task->names && i < frames->addresses.count; i++)
		frame_name_write(writer, idmap_get(&frames->ids, frames->addresses.items[i]), &task->names[i]);
	TRACE_ADD(writer, naming, frames->binary, task->detail);
}

static void name_by_kallsyms(struct code *code, const struct binary *binary)
{
	struct trace_writer *writer = code->file->import->writer;
	const struct frame_set *frames = &binary->frames;
	bool is_named = false;
	VEC_FOR(offset, &frames->addresses) {
		const char *function = code_kernel_function(code, binary, *offset);
		if (function)
			TRACE_ADD(writer, symbol, idmap_get(&frames->ids, *offset),
			          .function = trace_writer_string(writer, function));
		is_named |= function != NULL;
	}
	if (is_named)
		TRACE_ADD(writer, naming, frames->binary, DETAIL_SYMBOLS);
	BACKLOG_ADD(&code->machine->backlog, mapping, BACKLOG_ALREADY, .binary = frames->binary,
	            .size = binary->kernel_bytes);
}

static void add_jit_entry(void *context, const struct jit_entry *entry)
{
	const struct task *task = context;
	const struct perf_event_attr *attr = &task->code->file->events.items->attr;
	struct backlog *backlog = &task->code->machine->backlog;
	bool is_comparable = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
	if (is_comparable && entry->monotonic_ns > (uint64_t)backlog->last_ns)
		return;
	bool is_within = is_comparable && entry->monotonic_ns > (uint64_t)backlog->first_ns;
	BACKLOG_ADD(backlog, jit_code, is_within ? (int64_t)entry->monotonic_ns : BACKLOG_ALREADY,
	            task->binary->frames.binary, entry->address, entry->size,
	            trace_writer_string(task->code->file->import->writer, entry->name));
}

static void name_generated(struct code *code, struct binary *binary)
{
	vec_sort_by_address(&binary->frames.addresses);
	struct jit_request request = {binary->frames.addresses.items, binary->frames.addresses.count, add_jit_entry,
	                              &(struct task){code, binary}};
	SCOPED(mem) char *path = mem_printf("/tmp/perf-%d.map", binary->pid);
	SCOPED(fd) int map_fd = file_open_regular(AT_FDCWD, path);
	SCOPED(fd) int dump_fd = binary->jitdump ? file_open_regular(AT_FDCWD, binary->jitdump) : -1;
	struct error ignored; // the names before the damage still count
	if (map_fd >= 0)
		jit_read_perf_map(map_fd, &request, &ignored);
	if (dump_fd >= 0)
		jit_read_dump(dump_fd, &request, &ignored);
}

void code_write_names(struct code *code)
{
	SCOPED(vec) VEC(struct task) tasks = {0};
	VEC_FOR(binary, &code->binaries)
		if ((*binary)->frames.addresses.count &&
		    ((*binary)->frames.kind == CODE_ELF || *binary == code->kernel))
			vec_push(&tasks, (struct task){code, *binary});
	parallel_for(tasks.count, run_task, tasks.items);
	VEC_FOR(task, &tasks) {
		write_task(task);
		arena_cleanup(&task->arena);
	}
	VEC_FOR(binary, &code->binaries) {
		if ((*binary)->frames.addresses.count && (*binary)->frames.kind == CODE_KERNEL)
			name_by_kallsyms(code, *binary);
		else if ((*binary)->frames.addresses.count && (*binary)->frames.kind == CODE_JIT)
			name_generated(code, *binary);
	}
}
