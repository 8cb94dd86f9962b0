// The functions that only some allocators have: jemalloc's mallocx family, C23's sized frees and tcmalloc's tc_ names.
//
// Programs test for these to learn which allocator they have, so the shim must not define them. Instead it points the
// calls of the files that are loaded at the start, which already lead to that allocator, at itself.
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "base/heap_operators.h"
#include "heap/shim.h"

static void *note_mallocx(size_t size, int flags);
static void *note_rallocx(void *old, size_t size, int flags);
static size_t note_xallocx(void *block, size_t size, size_t extra, int flags);

#define FREES(F) F(dallocx) F(sdallocx) F(free_sized) F(free_aligned_sized)
#define FUNCTIONS(F) F(mallocx) F(rallocx) F(xallocx) FREES(F)

#define DECLARE_FREE(name) static void note_##name(void *block, size_t second, size_t third);
FREES(DECLARE_FREE)

#define DECLARE_NEXT(name) __typeof__(note_##name) *name;
static struct {
	FUNCTIONS(DECLARE_NEXT)
} next;

static void *note_mallocx(size_t size, int flags)
{
	SHIM_GIVE(HEAP_MALLOC, size, next.mallocx(size, flags));
}

static void *note_rallocx(void *old, size_t size, int flags)
{
	struct shim_resize resize = shim_begin_resize(old);
	void *block = next.rallocx(old, size, flags);
	shim_end_resize(resize, block, size, __builtin_frame_address(0));
	return block;
}

// The block stays where it is, and has the size that this returns.
static size_t note_xallocx(void *block, size_t size, size_t extra, int flags)
{
	struct shim_resize resize = shim_begin_resize(block);
	size_t usable = next.xallocx(block, size, extra, flags);
	shim_end_resize(resize, usable < size ? NULL : block, usable < size ? size : size + MIN(usable - size, extra),
	                __builtin_frame_address(0));
	return usable;
}

#define DEFINE_FREE(name) \
	static void note_##name(void *block, size_t second, size_t third) \
	{ \
		enum shim_depth depth = shim_begin_free(block); \
		next.name(block, second, third); \
		shim_thread.depth = depth; \
	}
FREES(DEFINE_FREE)

// Each tc_ name is a second name for a standard function.
static void *find_standard(void *function)
{
#define LIST_NAME(name, ...) #name,
	static const char *const names[] = {SHIM_C_FUNCTIONS(LIST_NAME) HEAP_NEW_OPERATORS(LIST_NAME)
	                                            HEAP_DELETE_OPERATORS(LIST_NAME)};
	void *self = dlopen(shim_path(), RTLD_LAZY | RTLD_NOLOAD);
	for (size_t i = 0; self && i < COUNT_OF(names); i++)
		if (dlsym(RTLD_NEXT, names[i]) == function)
			return dlsym(self, names[i]);
	return NULL;
}

// NULL if its calls are to be left alone.
static void *find_replacement(const char *symbol)
{
	void *own = NULL;
#define MATCH(name) own = strcmp(symbol, #name) ? own : (void *)note_##name;
	FUNCTIONS(MATCH)
	void *function = own || !strncmp(symbol, "tc_", 3) ? dlsym(RTLD_NEXT, symbol) : NULL;
	if (!function || function != dlsym(RTLD_DEFAULT, symbol))
		return NULL;
	return own ? own : find_standard(function);
}

struct loaded_file {
	uintptr_t bias;
	uintptr_t protected_start, protected_end; // read-only since it was relocated
	uintptr_t dynamic[DT_NUM];
};

// The loader has added the bias where it could write.
static const void *table_of(const struct loaded_file *file, int tag)
{
	return (const void *)(file->dynamic[tag] + (file->dynamic[tag] < file->bias ? file->bias : 0));
}

static void store(const struct loaded_file *file, uintptr_t address, void *function)
{
	void *page = (void *)(address & -(uintptr_t)CHANNEL_PAGE_BYTES);
	bool is_protected = address >= file->protected_start && address < file->protected_end;
	if (is_protected && mprotect(page, CHANNEL_PAGE_BYTES, PROT_READ | PROT_WRITE))
		return;
	__atomic_store_n((void **)address, function, __ATOMIC_RELAXED);
	if (is_protected)
		mprotect(page, CHANNEL_PAGE_BYTES, PROT_READ);
}

static void redirect_table(const struct loaded_file *file, int tag, int size_tag)
{
	const Elf64_Rela *table = table_of(file, tag);
	const Elf64_Sym *symbols = table_of(file, DT_SYMTAB);
	const char *names = table_of(file, DT_STRTAB);
	for (size_t i = 0; i < file->dynamic[size_tag] / sizeof(*table); i++) {
		unsigned type = ELF64_R_TYPE(table[i].r_info);
		const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
		if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) || symbol->st_shndx != SHN_UNDEF)
			continue;
		void *function = find_replacement(names + symbol->st_name);
		if (function)
			store(file, file->bias + table[i].r_offset, function);
	}
}

struct file_search {
	size_t left; // files to pass over
	struct loaded_file file;
};

static int read_file(struct dl_phdr_info *info, size_t size, void *context)
{
	(void)size;
	struct file_search *search = context;
	if (search->left--)
		return 0;
	struct loaded_file *file = &search->file;
	file->bias = info->dlpi_addr;
	for (const Elf64_Phdr *part = info->dlpi_phdr; part < info->dlpi_phdr + info->dlpi_phnum; part++) {
		uintptr_t start = file->bias + part->p_vaddr;
		if (part->p_type == PT_GNU_RELRO) {
			file->protected_start = start;
			file->protected_end = (start + part->p_memsz) & -(uintptr_t)CHANNEL_PAGE_BYTES;
		}
		for (const Elf64_Dyn *entry = (void *)start; part->p_type == PT_DYNAMIC && entry->d_tag; entry++)
			if ((uint64_t)entry->d_tag < DT_NUM)
				file->dynamic[entry->d_tag] = entry->d_un.d_val;
	}
	return 1;
}

void shim_redirect_extensions(void)
{
#define FIND_NEXT(name) next.name = dlsym(RTLD_NEXT, #name);
	FUNCTIONS(FIND_NEXT)
	if (!next.sdallocx && !next.free_sized && !dlsym(RTLD_NEXT, "tc_malloc"))
		return;
	// One at a time, since dlsym must not be called with the list of files locked.
	for (size_t index = 0;; index++) {
		struct file_search search = {index};
		if (!dl_iterate_phdr(read_file, &search))
			return;
		redirect_table(&search.file, DT_JMPREL, DT_PLTRELSZ);
		redirect_table(&search.file, DT_RELA, DT_RELASZ);
	}
}
