#include "record/uprobes/allocator_search.h"

#include "base/heap_operators.h"
#include "base/idmap.h"
#include "base/parse.h"
#include "record/probe/records/heap.h"
#include "record/probe/records/uprobes.h"
#include "symbols/function_code.h"
#include "symbols/names_files.h"
#include "unwind/cfi.h"

enum {
	MOST_JUMPS = 512
};

struct known_function {
	const char *name;
	enum heap_signature signature;
	enum heap_op op;
};

// clang-format off
#define KNOW_NEW(name, is_aligned) {#name, TAKES_SIZE, HEAP_NEW},
#define KNOW_DELETE(name) {#name, TAKES_BLOCK, HEAP_DELETE},
// Of two names for one function, the earlier counts.
static const struct known_function known[] = {
	{"malloc", TAKES_SIZE, HEAP_MALLOC},
	{"free", TAKES_BLOCK, HEAP_FREE},
	{"calloc", TAKES_COUNT_AND_SIZE, HEAP_CALLOC},
	{"realloc", TAKES_BLOCK_AND_SIZE, HEAP_REALLOC},
	{"posix_memalign", TAKES_PLACE_ALIGNMENT_AND_SIZE, HEAP_ALIGNED},
	{"aligned_alloc", TAKES_ALIGNMENT_AND_SIZE, HEAP_ALIGNED},
	{"memalign", TAKES_ALIGNMENT_AND_SIZE, HEAP_ALIGNED},
	{"valloc", TAKES_SIZE, HEAP_ALIGNED},
	{"pvalloc", TAKES_SIZE, HEAP_ALIGNED},
	{"free_sized", TAKES_BLOCK, HEAP_FREE},
	{"free_aligned_sized", TAKES_BLOCK, HEAP_FREE},
	{"mallocx", TAKES_SIZE, HEAP_MALLOC},
	{"rallocx", TAKES_BLOCK_AND_SIZE, HEAP_REALLOC},
	{"dallocx", TAKES_BLOCK, HEAP_FREE},
	{"sdallocx", TAKES_BLOCK, HEAP_FREE},
	HEAP_NEW_OPERATORS(KNOW_NEW)
	HEAP_DELETE_OPERATORS(KNOW_DELETE)
};
// clang-format on

// jemalloc's, as Redis and Rust build it in.
static const char *const prefixes[] = {"", "je_", "_rjem_"};

struct search {
	struct names_files files;
	struct plan *plan;
	struct symtab all; // with aliases
	unsigned jumps;
	bool has_return, has_blind_jump;
	struct elf_symbol found[COUNT_OF(prefixes)][COUNT_OF(known)];
	struct idmap by_offset; // an index in the plan's `uprobes`, plus 1
	struct idmap followed;  // functions whose returns have breakpoints
};

static void search_cleanup(struct search *search)
{
	symtab_cleanup(&search->all);
	idmap_cleanup(&search->by_offset);
	idmap_cleanup(&search->followed);
}

static void find_symbols(struct search *search)
{
	for (size_t i = 0; i < search->files.count; i++)
		symtab_list(&search->all, search->files.all[i]);
	VEC_FOR(symbol, &search->all.symbols) {
		if (symbol->sizeless || (!strstr(symbol->name, "al") && !strstr(symbol->name, "free") &&
		                         !starts_with(symbol->name, "_Zn") && !starts_with(symbol->name, "_Zd")))
			continue;
		for (size_t family = 0; family < COUNT_OF(prefixes); family++) {
			size_t length = strlen(prefixes[family]);
			for (size_t i = 0; i < COUNT_OF(known) && !strncmp(symbol->name, prefixes[family], length); i++)
				if (!strcmp(symbol->name + length, known[i].name) && !search->found[family][i].name)
					search->found[family][i] = *symbol;
		}
	}
}

static unsigned signature_of(const struct uprobe *uprobe)
{
	return (union heap_site){.flags = (union uprobe_cookie){uprobe->cookie}.flags}.signature;
}

static void add_breakpoint(struct search *search, uint64_t address, union heap_site added)
{
	uint64_t offset;
	if (!image_offset_of(search->files.image, address, &offset))
		return;
	uint32_t *place = idmap_slot(&search->by_offset, offset);
	if (!*place) {
		vec_push(&search->plan->uprobes, (struct uprobe){offset});
		*place = search->plan->uprobes.count;
	}
	struct uprobe *uprobe = &search->plan->uprobes.items[*place - 1];
	if (!added.signature || !signature_of(uprobe))
		uprobe->cookie |= (union uprobe_cookie){.flags = added.flags}.word;
}

static bool find_function(const struct search *search, uint64_t address, struct code_part *body_out)
{
	const struct elf_symbol *symbol = symtab_find(search->files.symbols, address);
	struct cfi_function described;
	if (symbol && !symbol->sizeless)
		*body_out = (struct code_part){symbol->address, symbol->address + symbol->size};
	else if (cfi_find(image_tables(search->files.image), address, &described))
		*body_out = (struct code_part){described.start, described.end};
	else
		return false;
	return true;
}

static const struct elf_symbol *find_named(const struct search *search, const char *name)
{
	VEC_FOR(symbol, &search->all.symbols)
		if (!strcmp(symbol->name, name))
			return symbol;
	return NULL;
}

static void add_returns(struct search *search, const struct function_code *code);

static void follow_jump(struct search *search, const struct function_exit *jump)
{
	uint64_t target = jump->target;
	const struct plt_stub *stub =
	        search->files.binary ? plt_find(search->files.plt, search->files.binary, target) : NULL;
	// calloc may end in memset, which returns its first argument. The C library's own stub for it has no name.
	if (stub && (!stub->target || !strcmp(stub->target, "memset"))) {
		if (jump->kind == LEAVES_BY_JUMP)
			add_breakpoint(search, jump->address, (union heap_site){.leaves_by_memset = true});
		return;
	}
	const struct elf_symbol *own = stub ? find_named(search, stub->target) : NULL;
	struct code_part body;
	SCOPED(function_code) struct function_code code = {0};
	if (stub && !own)
		return;
	if (!find_function(search, own ? own->address : target, &body))
		search->has_blind_jump = true;
	else if (!EXCHANGE(*idmap_slot(&search->followed, body.start), 1) &&
	         function_code_read(search->files.image, search->files.symbols, body.start, body.end - body.start,
	                            &code, &(struct error){0}))
		add_returns(search, &code);
}

// A jump through a pointer leads to a function that has breakpoints of its own, or else to no record.
static void add_returns(struct search *search, const struct function_code *code)
{
	VEC_FOR(exit, &code->exits) {
		search->has_return |= exit->kind == LEAVES_BY_RETURN;
		if (exit->kind == LEAVES_BY_RETURN)
			add_breakpoint(search, exit->address, (union heap_site){.returns = true});
		else if (exit->kind != LEAVES_BY_POINTER && search->jumps++ < MOST_JUMPS)
			follow_jump(search, exit);
	}
}

static bool add_function(struct search *search, const struct elf_symbol *symbol, const struct known_function *function,
                         bool has_prefix, struct error *err)
{
	SCOPED(function_code) struct function_code code = {0};
	image_load_tables(search->files.image);
	if (!function_code_read(search->files.image, search->files.symbols, symbol->address, symbol->size, &code, err))
		return fail_while(err, "%s cannot be probed", symbol->name);
	add_breakpoint(
	        search, code.entry,
	        (union heap_site){.signature = function->signature, .op = function->op, .has_prefix = has_prefix});
	if (function->signature != TAKES_BLOCK)
		add_returns(search, &code);
	return search->has_return || !search->has_blind_jump ||
	       fail(err, "%s jumps to code that has no symbol: install its debug symbols", symbol->name);
}

// Whatever frees comes first, and whatever completes an allocation comes last.
static int compare_uprobes(const void *left, const void *right)
{
	const struct uprobe *a = left, *b = right;
	return signature_of(a) != signature_of(b) ? COMPARE(signature_of(b), signature_of(a))
	                                          : COMPARE(a->offset, b->offset);
}

bool allocator_search(struct names *names, struct plan *plan, struct error *err)
{
	SCOPED(search) struct search search = {names_files(names), plan};
	find_symbols(&search);
	for (size_t family = 0; family < COUNT_OF(prefixes); family++) {
		const struct elf_symbol *found = search.found[family];
		// The C++ library's operators alone are no allocator.
		bool allocates = false;
		for (size_t i = 0; i < COUNT_OF(known); i++)
			allocates |= found[i].name && known[i].op == HEAP_MALLOC;
		for (size_t i = 0; allocates && i < COUNT_OF(known); i++) {
			if (found[i].name && !add_function(&search, &found[i], &known[i], family > 0, err)) {
				vec_free(&plan->uprobes);
				return false;
			}
		}
	}
	vec_sort(&plan->uprobes, compare_uprobes);
	return true;
}
