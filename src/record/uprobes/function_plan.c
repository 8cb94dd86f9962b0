#include "record/uprobes/function_plan.h"

#include <xxhash.h>

#include "base/units.h"
#include "symbols/effort.h"
#include "symbols/function_search.h"
#include "unwind/cfi.h"

enum {
	HASHED_BYTES = 4096,
	MOST_TAIL_CALLS = 4 // in a row, through functions that were not chosen
};

#define REFUSED UINT32_MAX

struct planner {
	struct study *study;
	struct function_plan *plan;
	struct idmap sites;   // by address: an index plus 1
	struct symtab all;    // with aliases
	struct idmap by_name; // of `all`, by hash: an index plus 1
	struct effort effort;
};

static void planner_cleanup(struct planner *planner)
{
	idmap_cleanup(&planner->by_name);
	symtab_cleanup(&planner->all);
	idmap_cleanup(&planner->sites);
}

void function_list(struct study *study, const struct wish *wish, struct offers *offers)
{
	SCOPED(found_functions) struct found_functions found = {0};
	functions_find(study->names, wish->name, &found);
	VEC_FOR(function, &found.all)
		if (!function->is_resolver)
			offers_add(offers, study, function->name, format_size((int64_t)function->size_bytes).text);
}

static uint64_t hash_of(const char *name)
{
	return XXH3_64bits(name, strnlen(name, HASHED_BYTES));
}

// Returns its index plus 1, or 0.
static uint32_t add_function(struct planner *planner, const char *name, uint64_t address, uint64_t size_bytes,
                             struct error *err)
{
	struct function_plan *plan = planner->plan;
	uint32_t id = idmap_get(&planner->plan->by_address, address);
	if (id)
		return id == REFUSED ? fail(err, "its code cannot be probed") : id;
	if (plan->functions.count > FUNCTION_SITES || !effort_is_left(&planner->effort))
		return fail(err, "too many functions were chosen");
	struct probed_function function = {name ? arena_text(&plan->arena, name, strlen(name)) : NULL,
	                                   name ? hash_of(name) : 0, address};
	bool is_read = function_code_read(planner->study->image, names_files(planner->study->names).symbols, address,
	                                  size_bytes, &function.code, err);
	if (is_read)
		vec_push(&plan->functions, function);
	else
		function_code_cleanup(&function.code);
	*idmap_slot(&planner->plan->by_address, address) = is_read ? plan->functions.count : REFUSED;
	return is_read ? plan->functions.count : 0;
}

static void add_chosen(struct planner *planner, const struct wish *wish)
{
	SCOPED(found_functions) struct found_functions found = {0};
	functions_find(planner->study->names, wish->name, &found);
	if (found.all.count)
		image_load_tables(planner->study->image);
	struct error err;
	const char *refused = NULL;
	size_t refused_count = 0;
	VEC_FOR(function, &found.all) {
		if (function->is_resolver)
			error_set(&err, 0, false,
			          "it only picks a version for the processor: name that, as stacks show it");
		if (!function->is_resolver &&
		    add_function(planner, function->name, function->address, function->size_bytes, &err)) {
			study_note_met(planner->study, wish);
		} else {
			refused = function->name;
			refused_count++;
		}
	}
	if (refused_count == 1)
		study_note_problem(planner->study, wish, "%.200s was left out: %s", refused, err.text);
	else if (refused)
		study_note_problem(planner->study, wish, "%zu functions were left out, such as %.200s: %s",
		                   refused_count, refused, err.text);
}

// 0 unless a function starts there.
static uint64_t size_at(const struct planner *planner, uint64_t address)
{
	struct names_files files = names_files(planner->study->names);
	const struct elf_symbol *symbol = symtab_find(files.symbols, address);
	struct cfi_function described;
	if (symbol && !symbol->sizeless)
		return symbol->address == address ? symbol->size : 0;
	return !plt_find(files.plt, files.binary, address) &&
	                       cfi_find(image_tables(files.image), address, &described) && described.start == address
	               ? described.end - address
	               : 0;
}

static bool is_direct_jump(const struct function_exit *exit)
{
	return exit->kind == LEAVES_BY_JUMP || exit->kind == LEAVES_BY_BRANCH;
}

// A library calls its own exported functions through stubs.
static uint64_t see_through_stub(struct planner *planner, uint64_t address)
{
	struct names_files files = names_files(planner->study->names);
	const struct plt_stub *stub = plt_find(files.plt, files.binary, address);
	if (!stub || !stub->target)
		return address;
	if (!planner->all.symbols.count) {
		symtab_list(&planner->all, files.binary);
		for (size_t i = planner->all.symbols.count; i--;)
			*idmap_slot(&planner->by_name, hash_of(planner->all.symbols.items[i].name)) = i + 1;
	}
	uint32_t id = idmap_get(&planner->by_name, hash_of(stub->target));
	return id && !planner->all.symbols.items[id - 1].is_resolver ? planner->all.symbols.items[id - 1].address
	                                                             : address;
}

static bool is_probed(const struct function_plan *plan, uint64_t address)
{
	uint32_t id = idmap_get(&plan->by_address, address);
	return id && id != REFUSED;
}

static void add_tail_callees(struct planner *planner)
{
	struct function_plan *plan = planner->plan;
	for (size_t round = 0, i = 0; round < MOST_TAIL_CALLS; round++) {
		for (size_t end = plan->functions.count; i < end; i++) {
			struct function_code code = plan->functions.items[i].code;
			VEC_FOR(exit, &code.exits) {
				if (!is_direct_jump(exit) || !effort_step(&planner->effort))
					continue;
				exit->target = see_through_stub(planner, exit->target);
				add_function(planner, NULL, exit->target, size_at(planner, exit->target),
				             &(struct error){0});
			}
		}
	}
}

static struct function_site *site_at(struct planner *planner, uint64_t address, uint32_t function, uint16_t flags)
{
	struct function_plan *plan = planner->plan;
	uint32_t *id = idmap_slot(&planner->sites, address);
	if (!*id) {
		struct uprobe uprobe = {.cookie = (union uprobe_cookie){.site = plan->sites.count}.word};
		image_offset_of(planner->study->image, address, &uprobe.offset);
		vec_push(&plan->plan.uprobes, uprobe);
		vec_push(&plan->sites, (struct function_site){function});
		*id = plan->sites.count;
	}
	plan->plan.uprobes.items[*id - 1].cookie |= (union uprobe_cookie){.flags = flags}.word;
	return &plan->sites.items[*id - 1];
}

// In a Go program, the functions of C have no dot in their names.
static uint16_t language_flags(const struct planner *planner, uint64_t address)
{
	const struct image *image = planner->study->image;
	uint64_t start;
	const char *go_name = NULL;
	return !image_is_32_bit(image) && image_function(image, address, &start, &go_name) && go_name &&
	                       strchr(go_name, '.')
	               ? SITE_IN_GO
	               : 0;
}

static void add_sites(struct planner *planner, uint32_t index)
{
	const struct probed_function *function = &planner->plan->functions.items[index];
	uint16_t flags = language_flags(planner, function->address);
	if (function->name) {
		struct function_site *site = site_at(planner, function->code.entry, index, flags | SITE_IS_ENTRY);
		site->function = index;
		site->is_entry = true;
	}
	VEC_FOR(exit, &function->code.exits) {
		bool is_followed = is_direct_jump(exit) && is_probed(planner->plan, exit->target);
		if (is_followed && !function->name)
			continue;
		struct function_site *site = site_at(planner, exit->address, index,
		                                     flags | (exit->kind == LEAVES_BY_POINTER ? SITE_HAS_POINTER : 0));
		site->exit = exit;
		site->effect = exit->kind == LEAVES_BY_RETURN ? EFFECT_RETURN
		               : is_followed                  ? EFFECT_TAIL
		                                              : EFFECT_TAIL_AWAY;
	}
}

static const struct unwinder {
	const char *name;
	enum site_effect effect;
} unwinders[] = {{"__cxa_begin_catch", EFFECT_CATCH},
                 {"longjmp", EFFECT_LONGJMP},
                 {"_longjmp", EFFECT_LONGJMP},
                 {"siglongjmp", EFFECT_LONGJMP},
                 {"__longjmp_chk", EFFECT_LONGJMP}};

static void add_unwinder(struct planner *planner, const char *name, uint64_t address, uint64_t size_bytes)
{
	const struct image *image = planner->study->image;
	for (const struct unwinder *unwinder = unwinders; unwinder < unwinders + COUNT_OF(unwinders); unwinder++) {
		bool is_longjmp = unwinder->effect == EFFECT_LONGJMP;
		SCOPED(function_code) struct function_code code = {0};
		if (strcmp(name, unwinder->name) != 0 || !effort_is_left(&planner->effort) ||
		    (is_longjmp && image_is_32_bit(image)) ||
		    !function_code_read(image, names_files(planner->study->names).symbols, address, size_bytes, &code,
		                        &(struct error){0}) ||
		    idmap_get(&planner->sites, code.entry))
			continue;
		site_at(planner, code.entry, 0, is_longjmp ? SITE_IS_LONGJMP : 0)->effect = unwinder->effect;
	}
}

// These tell when calls are left without returning. They are probed in this file only, mostly at its stubs for them.
static void add_unwinders(struct planner *planner)
{
	struct names_files files = names_files(planner->study->names);
	plt_load(files.plt, files.binary);
	VEC_FOR(stub, &files.plt->stubs)
		if (stub->target)
			add_unwinder(planner, stub->target, stub->address, stub->end - stub->address);
	VEC_FOR(symbol, &files.symbols->symbols)
		add_unwinder(planner, symbol->name, symbol->address, symbol->size);
}

// They are attached in this order, to a program that may be running: no call is to begin whose end could be missed.
static void put_entries_last(struct function_plan *plan)
{
	SCOPED(vec) struct plan unordered = EXCHANGE(plan->plan, (struct plan){0});
	for (int round = 0; round < 3; round++)
		VEC_FOR(site, &plan->sites)
			if (round == (!site->is_entry ? 0 : site->effect ? 1 : 2))
				vec_push(&plan->plan.uprobes, unordered.uprobes.items[site - plan->sites.items]);
}

struct plan *function_plan_make(struct study *study)
{
	struct function_plan *plan = mem_zalloc(sizeof(*plan));
	SCOPED(planner) struct planner planner = {study, plan, .effort = effort_begin()};
	plan->module = study->module;
	for (const struct wish *wish = NULL; (wish = study_next(study, wish));)
		add_chosen(&planner, wish);
	if (!plan->functions.count) {
		function_plan_free(&plan->plan);
		return NULL;
	}
	add_tail_callees(&planner);
	for (uint32_t index = 0; index < plan->functions.count; index++)
		add_sites(&planner, index);
	add_unwinders(&planner);
	put_entries_last(plan);
	return &plan->plan;
}

void function_plan_free(struct plan *head)
{
	struct function_plan *plan = (struct function_plan *)head;
	VEC_FOR(function, &plan->functions)
		function_code_cleanup(&function->code);
	vec_free(&plan->functions);
	idmap_cleanup(&plan->by_address);
	vec_free(&plan->sites);
	vec_free(&plan->plan.uprobes);
	arena_cleanup(&plan->arena);
	free(plan);
}

enum site_effect function_site_effect(const struct function_plan *plan, const struct function_site *site,
                                      uint64_t value)
{
	const struct function_exit *exit = site->exit;
	if (exit && exit->kind == LEAVES_BY_BRANCH && !branch_is_taken(exit->condition, value))
		return EFFECT_NONE;
	if (!exit || exit->kind != LEAVES_BY_POINTER)
		return site->effect;
	uint64_t target = exit->address + value;
	if (is_probed(plan, target))
		return EFFECT_TAIL;
	return function_code_holds(&plan->functions.items[site->function].code, target) ? EFFECT_NONE
	                                                                                : EFFECT_TAIL_AWAY;
}
