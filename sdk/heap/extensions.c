// The functions that only some allocators have: jemalloc's mallocx family, C23's sized frees and tcmalloc's tc_ names.
//
// Programs test for these to learn which allocator they have, so the shim must not define them. Instead it points the
// calls of the files that are loaded at the start, which already lead to that allocator, at itself. For those that
// come later, and for dlsym, it changes the addresses in the allocator's table of symbols. Standing before dlopen
// instead would change where that searches, which depends on its caller.
//
// The standard functions' addresses are changed there too, for searches that pass the shim by: those of a library that
// is opened with RTLD_DEEPBIND, and dlsym on the C library, which is how Python's ctypes and its kind call free.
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

// The shim's function of that name, and not that of a file before it.
static void *find_own(const char *name)
{
	static void *self;
	self = self ? self : dlopen(shim_path(), RTLD_LAZY | RTLD_NOLOAD);
	return self ? dlsym(self, name) : NULL;
}

#define LIST_NAME(name, ...) #name,

// Each tc_ name is a second name for a standard function.
static void *find_standard(void *function)
{
	static const char *const names[] = {SHIM_C_FUNCTIONS(LIST_NAME) HEAP_NEW_OPERATORS(LIST_NAME)
	                                            HEAP_DELETE_OPERATORS(LIST_NAME)};
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (dlsym(RTLD_NEXT, names[i]) == function)
			return find_own(names[i]);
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

enum {
	TAG_GNU_HASH = DT_NUM // in place of its own
};

struct loaded_file {
	uintptr_t bias;
	const Elf64_Phdr *parts;
	size_t part_count;
	uintptr_t dynamic[DT_NUM + 1];
};

// The loader has added the bias where it could write.
static const void *table_of(const struct loaded_file *file, int tag)
{
	return (const void *)(file->dynamic[tag] + (file->dynamic[tag] < file->bias ? file->bias : 0));
}

static int protection_of(const struct loaded_file *file, uintptr_t address)
{
	int protection = 0;
	for (const Elf64_Phdr *part = file->parts; part < file->parts + file->part_count; part++) {
		uintptr_t start = file->bias + part->p_vaddr, end = start + part->p_memsz;
		if (part->p_type == PT_GNU_RELRO && address >= start &&
		    address < (end & -(uintptr_t)CHANNEL_PAGE_BYTES))
			return PROT_READ;
		if (part->p_type == PT_LOAD && address >= start && address < end)
			protection = PROT_READ | (part->p_flags & PF_W ? PROT_WRITE : 0) |
			             (part->p_flags & PF_X ? PROT_EXEC : 0);
	}
	return protection;
}

static void store(const struct loaded_file *file, uintptr_t address, uintptr_t word)
{
	void *page = (void *)(address & -(uintptr_t)CHANNEL_PAGE_BYTES);
	int protection = protection_of(file, address);
	bool is_protected = !(protection & PROT_WRITE);
	if (!protection || (is_protected && mprotect(page, CHANNEL_PAGE_BYTES, protection | PROT_WRITE)))
		return;
	__atomic_store_n((uintptr_t *)address, word, __ATOMIC_RELAXED);
	if (is_protected)
		mprotect(page, CHANNEL_PAGE_BYTES, protection);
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
			store(file, file->bias + table[i].r_offset, (uintptr_t)function);
	}
}

static void redirect_calls(const struct loaded_file *file)
{
	redirect_table(file, DT_JMPREL, DT_PLTRELSZ);
	redirect_table(file, DT_RELA, DT_RELASZ);
}

// Only a hash table tells. The last symbol ends the chain that starts last.
static size_t symbol_count(const struct loaded_file *file)
{
	if (!file->dynamic[TAG_GNU_HASH])
		return file->dynamic[DT_HASH] ? ((const uint32_t *)table_of(file, DT_HASH))[1] : 0;
	const struct {
		uint32_t bucket_count, first_symbol, filter_words, shift;
		uint64_t filter[];
	} *table = table_of(file, TAG_GNU_HASH);
	const uint32_t *buckets = (const void *)(table->filter + table->filter_words);
	uint32_t last = 0;
	for (uint32_t i = 0; i < table->bucket_count; i++)
		last = MAX(last, buckets[i]);
	while (last && !(buckets[table->bucket_count + last - table->first_symbol] & 1))
		last++;
	return last + 1;
}

static void redirect_symbols(const struct loaded_file *file)
{
	const Elf64_Sym *symbols = table_of(file, DT_SYMTAB);
	const char *names = table_of(file, DT_STRTAB);
	for (size_t i = 0, count = symbol_count(file); i < count; i++) {
		const Elf64_Sym *symbol = &symbols[i];
		if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
			continue;
		void *function = find_replacement(names + symbol->st_name);
		if (function && (uintptr_t)dlsym(RTLD_NEXT, names + symbol->st_name) == file->bias + symbol->st_value)
			store(file, (uintptr_t)&symbol->st_value, (uintptr_t)function - file->bias);
	}
}

static const char *const standard_names[] = {SHIM_C_FUNCTIONS(LIST_NAME)};
static uintptr_t standard_functions[COUNT_OF(standard_names)]; // to which the shim passes its calls

// Only those very functions, so that a call still ends where it would have.
static void redirect_standard_symbols(const struct loaded_file *file)
{
	uintptr_t lowest = UINTPTR_MAX, highest = 0;
	for (size_t i = 0; i < COUNT_OF(standard_functions); i++) {
		if (protection_of(file, standard_functions[i])) {
			lowest = MIN(lowest, standard_functions[i]);
			highest = MAX(highest, standard_functions[i]);
		}
	}
	const Elf64_Sym *symbols = table_of(file, DT_SYMTAB), *end = symbols + (highest ? symbol_count(file) : 0);
	const char *names = table_of(file, DT_STRTAB);
	for (const Elf64_Sym *symbol = symbols; symbol < end; symbol++) {
		uintptr_t address = file->bias + symbol->st_value;
		for (size_t i = 0; address >= lowest && address <= highest && i < COUNT_OF(standard_names); i++) {
			bool is_it =
			        address == standard_functions[i] && !strcmp(names + symbol->st_name, standard_names[i]);
			void *own = is_it ? find_own(standard_names[i]) : NULL;
			if (own)
				store(file, (uintptr_t)&symbol->st_value, (uintptr_t)own - file->bias);
		}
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
	*file = (struct loaded_file){info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
	for (const Elf64_Phdr *part = file->parts; part < file->parts + file->part_count; part++) {
		uintptr_t start = file->bias + part->p_vaddr;
		for (const Elf64_Dyn *entry = (void *)start; part->p_type == PT_DYNAMIC && entry->d_tag; entry++)
			if ((uint64_t)entry->d_tag < DT_NUM || entry->d_tag == DT_GNU_HASH)
				file->dynamic[MIN(entry->d_tag, TAG_GNU_HASH)] = entry->d_un.d_val;
	}
	return 1;
}

// One at a time, since dlsym must not be called with the list of files locked.
static void each_file(void (*visit)(const struct loaded_file *file))
{
	for (size_t index = 0;; index++) {
		struct file_search search = {index};
		if (!dl_iterate_phdr(read_file, &search))
			return;
		visit(&search.file);
	}
}

void shim_redirect_extensions(void)
{
#define FIND_NEXT(name) next.name = dlsym(RTLD_NEXT, #name);
	FUNCTIONS(FIND_NEXT)
	if (next.sdallocx || next.free_sized || dlsym(RTLD_NEXT, "tc_malloc")) {
		each_file(redirect_calls);
		each_file(redirect_symbols);
	}
	for (size_t i = 0; i < COUNT_OF(standard_names); i++)
		standard_functions[i] = (uintptr_t)dlsym(RTLD_NEXT, standard_names[i]);
	each_file(redirect_standard_symbols);
}
