#include "import/perf/code.h"

#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/parse.h"
#include "symbols/elf_file.h"
#include "symbols/kallsyms.h"

enum {
	// Each fork copies its parent's, so a small file could ask for any number.
	INHERITED_PER_RECORD = 64,
	INHERITED_BESIDES = 1 << 20,
	MOST_MAPPINGS_EACH = 1 << 17
};

struct notice {
	int32_t pid;
	uint64_t start, size, offset, inode;
	struct build_id build_id;
	const char *path;
};

void code_init(struct code *code, struct perf_file *file)
{
	*code = (struct code){file, file->tracepoints->machine, .search = *file->import->search,
	                      .unknown_kernel = {CODE_KERNEL, "[unknown]"}};
	code->is_x86 = !file->architecture || !fnmatch("@(x86*|i?86|amd64)", file->architecture, FNM_EXTMATCH);
	// Each binary stays open, and perf inject --jit makes one for each function.
	struct rlimit files;
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
	for (size_t i = 0; !code->search.index && i < code->search.path_count; i++)
		symbol_index_add(&code->index, code->search.paths[i]);
	code->search.index = code->search.index ? code->search.index : &code->index;
}

void code_cleanup(struct code *code)
{
	VEC_FOR(binary, &code->binaries) {
		frame_set_cleanup(&(*binary)->frames);
		image_free((*binary)->image);
		free((*binary)->found_path);
		free(*binary);
	}
	VEC_FOR(process, &code->processes)
		space_cleanup(&process->space);
	vec_free(&code->binaries);
	vec_free(&code->processes);
	strings_cleanup(&code->keys);
	space_cleanup(&code->kernel_space);
	frame_set_cleanup(&code->unknown);
	frame_set_cleanup(&code->unknown_kernel);
	symbol_index_cleanup(&code->index);
	kallsyms_free(code->kallsyms);
	free(code->walker);
}

struct process_code *code_of_process(struct code *code, uint32_t process)
{
	vec_extend_to(&code->processes, process + 1);
	struct process_code *found = &code->processes.items[process];
	found->generation = found->generation ? found->generation : ++code->generation;
	return found;
}

static const char *keep(struct code *code, const char *text)
{
	return arena_text(&code->file->arena, text, strlen(text));
}

// `tag` tells apart those with the same name and path.
static struct binary *find_binary(struct code *code, enum code_kind kind, const char *name, const char *path,
                                  const struct build_id *build_id, uint64_t tag)
{
	struct build_id_text hex = build_id_text(build_id);
	SCOPED(mem) char *key = mem_printf("%d %s %lu %s", kind, hex.text, tag, path ? path : name);
	uint32_t id = strings_intern(&code->keys, key, strlen(key));
	if (id > code->binaries.count) {
		struct binary binary = {{kind, keep(code, name), path ? keep(code, path) : NULL,
		                         build_id->size ? keep(code, hex.text) : NULL},
		                        *build_id};
		vec_push(&code->binaries, mem_copy(&binary, sizeof(binary)));
	}
	return code->binaries.items[id - 1];
}

static struct binary *jit_of(struct code *code, uint32_t process)
{
	struct binary *binary = find_binary(code, CODE_JIT, "[jit]", NULL, &(struct build_id){0}, process);
	binary->pid = code->machine->cast.processes.items[process].pid;
	return binary;
}

static void place(struct code *code, uint32_t process, struct mapping mapping)
{
	struct process_code *owner = code_of_process(code, process);
	if (owner->space.mappings.count >= MOST_MAPPINGS_EACH) {
		import_warn(code->file->import, "a process has over %d mappings, and its later ones were left out",
		            MOST_MAPPINGS_EACH);
		return;
	}
	if (space_map(&owner->space, mapping) == SPACE_SAME)
		return;
	owner->generation = ++code->generation;
	BACKLOG_ADD(&code->machine->backlog, mapping, code->machine->now_ns, process,
	            stack_tree_binary(&code->file->import->tree, &mapping.binary->frames), mapping.start,
	            mapping.end - mapping.start, mapping.offset);
}

void code_inherit(struct code *code, uint32_t parent, uint32_t child)
{
	struct space space = code_of_process(code, parent)->space;
	code->inherited_count += space.mappings.count;
	if (code->inherited_count > code->file->entries.count * INHERITED_PER_RECORD + INHERITED_BESIDES) {
		import_warn(code->file->import, "its forks copy too many mappings, so the later processes lack theirs");
		return;
	}
	for (size_t i = 0; parent != child && i < space.mappings.count; i++) {
		struct mapping mapping = space.mappings.items[i];
		mapping.binary = mapping.binary->frames.kind == CODE_JIT ? jit_of(code, child) : mapping.binary;
		place(code, child, mapping);
	}
}

void code_forget(struct code *code, uint32_t process)
{
	struct process_code *owner = code_of_process(code, process);
	space_cleanup(&owner->space);
	owner->generation = 0;
}

static void place_in_kernel(struct code *code, struct binary *binary, uint64_t start, uint64_t size, uint64_t base)
{
	uint64_t end = start + MIN(size, UINT64_MAX - start);
	binary->kernel_bytes = end - MIN(base, end);
	code->kernel_generation = ++code->generation;
	if (code->kernel_space.mappings.count < MOST_MAPPINGS_EACH)
		space_map(&code->kernel_space, (struct mapping){MAX(start, base), end, .bias = base, .binary = binary});
}

static void map_kernel(struct code *code, const struct notice *notice)
{
	if (starts_with(notice->path, KERNEL_PATH)) {
		// Its path ends with the name of a symbol, and its offset is that symbol's address.
		code->kernel = find_binary(code, CODE_KERNEL, "kernel", NULL, &notice->build_id, 0);
		code->kernel->reference = keep(code, notice->path + strlen(KERNEL_PATH));
		place_in_kernel(code, code->kernel, notice->start, notice->size,
		                notice->offset ? notice->offset : notice->start);
		return;
	}
	// A module is "/lib/modules/.../snd-pcm.ko.xz" or "[snd_pcm]".
	SCOPED(mem) char *name = mem_strdup(basename(notice->path) + (*notice->path == '['));
	name[strcspn(name, ".]")] = '\0';
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	place_in_kernel(code, find_binary(code, CODE_KERNEL, name, NULL, &notice->build_id, 0), notice->start,
	                notice->size, notice->start);
}

static void map_user(struct code *code, struct notice *notice)
{
	uint32_t process = notice->pid > 0 ? cast_process(&code->machine->cast, notice->pid) : 0;
	const char *name = basename(notice->path);
	if (!process || !strcmp(name, "[vsyscall]"))
		return;
	if (!fnmatch("jit-*.dump", name, 0)) {
		jit_of(code, process)->jitdump = keep(code, notice->path);
		return;
	}
	struct mapping mapping = {notice->start, notice->start + notice->size};
	if (!strcmp(name, "[vdso]")) {
		// The id that perf lists is that of its own width.
		notice->build_id.size = notice->start > UINT32_MAX ? notice->build_id.size : 0;
		mapping.binary = find_binary(code, CODE_ELF, name, NULL, &notice->build_id, notice->start > UINT32_MAX);
		mapping.binary->is_low = notice->start <= UINT32_MAX;
		mapping.bias = notice->start;
	} else if (mapping_is_anonymous(notice->path) ||
	           (starts_with(notice->path, "/memfd:") && !notice->build_id.size)) {
		mapping.binary = jit_of(code, process);
	} else {
		mapping.binary = find_binary(code, CODE_ELF, name, notice->path, &notice->build_id,
		                             notice->build_id.size ? 0 : notice->inode);
		mapping.binary->inode = notice->inode;
		mapping.offset = notice->offset;
		mapping.bias = notice->start - notice->offset;
	}
	place(code, process, mapping);
}

// False for one that cannot hold code.
static bool read_identity(struct perf_record *record, struct notice *notice)
{
	struct cursor identity = cursor_split(&record->body, 24);
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		size_t size = (uint8_t)cursor_u32(&identity);
		build_id_set(&notice->build_id, identity.at, MIN(size, identity.left));
	} else {
		cursor_u64(&identity); // the device, whose number changes from boot to boot
		notice->inode = cursor_u64(&identity);
	}
	// Old versions of perf leave out the protection of what was mapped before they began.
	uint32_t protection = (uint32_t)cursor_u64(&record->body);
	return !protection || protection & PROT_EXEC;
}

void code_on_mmap(struct code *code, struct perf_record record)
{
	struct notice notice = {(int32_t)cursor_u64(&record.body)};
	notice.start = cursor_u64(&record.body);
	notice.size = cursor_u64(&record.body);
	notice.offset = cursor_u64(&record.body);
	bool is_kernel = (record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	bool may_be_code = record.type != PERF_RECORD_MMAP2 || read_identity(&record, &notice);
	notice.path = cursor_string(&record.body);
	if (!may_be_code || record.misc & PERF_RECORD_MISC_MMAP_DATA || !*notice.path)
		return;
	bool is_vmlinux = starts_with(notice.path, KERNEL_PATH);
	uint32_t listed = strings_find(&code->file->paths, notice.path, strlen(is_vmlinux ? KERNEL_PATH : notice.path));
	if (listed && !notice.build_id.size)
		notice.build_id = code->file->build_ids.items[listed];
	if (is_kernel)
		map_kernel(code, &notice);
	else if ((record.misc & PERF_RECORD_MISC_CPUMODE_MASK) <= PERF_RECORD_MISC_USER)
		map_user(code, &notice);
}

void code_on_ksymbol(struct code *code, struct perf_record record)
{
	uint64_t start = cursor_u64(&record.body);
	uint32_t size = cursor_u32(&record.body), flags = cursor_u32(&record.body) >> 16;
	const char *name = cursor_string(&record.body);
	if (flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER || !*name)
		return;
	struct binary *binary = find_binary(code, CODE_KERNEL, "bpf", name, &(struct build_id){0}, 0);
	if (!binary->function)
		binary->function = MOVE(binary->frames.path);
	place_in_kernel(code, binary, start, size, start);
}

uint64_t code_bias(struct code *code, const struct mapping *mapping)
{
	struct binary *binary = mapping->binary;
	uint64_t bias = mapping->bias, size = mapping->end - mapping->start;
	if (binary->frames.kind != CODE_ELF)
		return bias;
	code_seek(code, binary);
	if (binary->image && image_bias(binary->image, mapping->start, size, mapping->offset, &bias))
		return bias;
	// A debug file has lost the offsets of its segments, but a mapping of all the code is known by its size.
	for (uint64_t page_bytes = 4 << 10; binary->code.size && page_bytes <= 64 << 10; page_bytes *= 4) {
		uint64_t start = binary->code.address & -page_bytes;
		if (((binary->code.address + binary->code.size + page_bytes - 1) & -page_bytes) - start == size)
			return mapping->start - start;
	}
	return mapping->bias;
}
