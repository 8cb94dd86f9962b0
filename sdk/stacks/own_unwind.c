#include "stacks/own_unwind.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "base/scope.h"

enum {
	PAGE_BYTES = 4096,
	// The kernel keeps all else twice as far from the first thread's stack.
	MOST_GROWTH_BYTES = 64 << 20,
	MOST_OTHER_STACK_BYTES = 256 << 10,
	// The C++ runtime trusts these tables to end where they should, and the loader does not say where that is.
	ANY_TABLE_BYTES = INT32_MAX,
	START_ADDRESS = 1 // stands for the function that owns the first frame
};

extern void *__libc_stack_end; // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// This call reads its argument before it finds that it has nothing to do, and no sandbox forbids it.
static bool is_readable(uintptr_t address)
{
	return syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) < 0 && errno == EINVAL;
}

size_t own_readable_bytes(const void *address, size_t most_bytes)
{
	size_t bytes = PAGE_BYTES - (uintptr_t)address % PAGE_BYTES;
	while (bytes < most_bytes && is_readable((uintptr_t)address + bytes))
		bytes += PAGE_BYTES;
	return bytes;
}

// The C library keeps a later thread's control block just above its stack, and a guard page below.
bool own_extent_reach(struct own_extent *extent, const void *address)
{
	if (!extent->high) {
		extent->high = gettid() == getpid() ? (uintptr_t)__libc_stack_end : pthread_self();
		extent->low = extent->high & -(uintptr_t)PAGE_BYTES;
	}
	while (!extent->is_whole && extent->low - (uintptr_t)address - 1 < MOST_GROWTH_BYTES) {
		extent->is_whole = !is_readable(extent->low - PAGE_BYTES);
		extent->low -= extent->is_whole ? 0 : PAGE_BYTES;
	}
	return own_extent_has(extent, address);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

// Tells a library from one that was loaded in the same place before it.
static uint64_t identify(const struct dl_find_object *object, const struct cfi_table *table)
{
	enum {
		SAMPLED_FUNCTIONS = 8
	};
	uint64_t hash = mix(table->address, table->index_count);
	for (const char *letter = object->dlfo_link_map->l_name; letter && *letter; letter++)
		hash = hash * 31 + (unsigned char)*letter;
	for (size_t i = 0; i < MIN(table->index_count, SAMPLED_FUNCTIONS); i++)
		hash = mix(hash, (uint32_t)table->index[table->index_count - 1 - i].function);
	return hash;
}

static uint64_t entry_point(const struct dl_find_object *object)
{
	const ElfW(Ehdr) *loader = (const void *)getauxval(AT_BASE);
	return loader && loader == object->dlfo_map_start ? (uintptr_t)loader + loader->e_entry : 0;
}

static const struct unwind_tables *find_tables(struct own_unwinder *unwinder, const struct dl_find_object *object)
{
	const void *header = object->dlfo_eh_frame;
	struct cfi_table table = {.size = ANY_TABLE_BYTES};
	if (!header || !cfi_use_header(&table, header, ANY_TABLE_BYTES, (uintptr_t)header))
		return NULL;
	table.bytes = (const uint8_t *)table.address;
	uint64_t identity = identify(object, &table);

	struct own_module *module = unwinder->modules, *end = module + unwinder->module_count;
	while (module < end && module->header != header)
		module++;
	if (module < end && module->identity == identity)
		return &module->tables;
	if (module == end && unwinder->module_count < OWN_MOST_MODULES) {
		unwinder->module_count++;
	} else {
		module = module < end ? module : unwinder->modules + identity % OWN_MOST_MODULES;
		memset(unwinder->cache.calls, 0, sizeof(unwinder->cache.calls));
		unwinder->saw_new_code = true;
	}
	*module = (struct own_module){header, identity, {.eh_frame = table, .entry = entry_point(object)}};
	return &module->tables;
}

// Whatever the loader does not know is taken for generated code. The recorder knows better, and cuts the stack there.
static bool find_code(void *context, uint64_t address, struct unwind_code *code_out)
{
	struct dl_find_object object;
	if (address == START_ADDRESS || _dl_find_object((void *)address, &object))
		*code_out = (struct unwind_code){address, address + 1};
	else
		*code_out = (struct unwind_code){(uintptr_t)object.dlfo_map_start, (uintptr_t)object.dlfo_map_end, 0,
		                                 find_tables(context, &object)};
	return true;
}

void own_unwind(struct own_unwinder *unwinder, const void *frame)
{
	struct unwind_input input = {
	        .registers = {[REG_IP] = START_ADDRESS, [REG_SP] = (uintptr_t)frame, [REG_BP] = (uintptr_t)frame},
	        .stack = frame,
	        .stack_bytes = own_extent_has(&unwinder->extent, frame)
	                               ? unwinder->extent.high - (uintptr_t)frame
	                               : own_readable_bytes(frame, MOST_OTHER_STACK_BYTES),
	        .find_code = find_code,
	        .context = unwinder,
	};
	input.stack_bytes = MAX(input.stack_bytes, 2 * sizeof(uint64_t));
	unwind(&input, &unwinder->cache, &unwinder->result, &unwinder->dependencies);
}
