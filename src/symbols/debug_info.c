// Each unit that holds a wanted address is walked once, for all its addresses together, and only into the functions
// that hold one. Units are found by their own ranges, as clang writes no .debug_aranges.
#include "symbols/debug_info.h"

#include <dwarf.h>

#include "base/parse.h"
#include "symbols/addresses.h"
#include "symbols/die_name.h"
#include "symbols/die_number.h"
#include "symbols/effort.h"
#include "symbols/line_table.h"

enum {
	MOST_NESTING = 400,
	MOST_INLINED = 128
};

// A function, or a call inlined in one, that holds a wanted address.
struct scope {
	Dwarf_Die die;
	uint32_t outer; // an id: 1 + an index into `scopes`; 0 for a real function
	uint32_t depth;
};

// A wanted address in the current unit.
struct target {
	uint64_t address;
	struct spot *spot;
	uint32_t scope; // the id of the innermost one so far
};

struct walk {
	Dwarf *dwarf;
	struct arena *arena;
	struct die_namer namer;
	struct elf_file *file;
	struct effort effort;

	Dwarf_Die unit;
	VEC(struct target) targets;
	VEC(struct scope) scopes;
	struct line_table lines;
	VEC(struct line_answer) answers; // one for each target
	size_t unplaced;                 // targets without a function
	bool thorough;                   // look for functions inside types and other functions too
};

static void walk_cleanup(struct walk *walk)
{
	die_namer_cleanup(&walk->namer);
	line_table_cleanup(&walk->lines);
	vec_free(&walk->answers);
	vec_free(&walk->targets);
	vec_free(&walk->scopes);
}

static bool is_needed(const char *name)
{
	static const char *const needed[] = {"info", "abbrev", "line",     "str",        "line_str",
	                                     "addr", "ranges", "rnglists", "str_offsets"};
	size_t prefix = starts_with(name, ".debug_") ? 7 : starts_with(name, ".zdebug_") ? 8 : 0;
	for (size_t i = 0; prefix && i < COUNT_OF(needed); i++)
		if (!strcmp(name + prefix, needed[i]))
			return true;
	return false;
}

Dwarf *debug_info_open(struct elf_file *file)
{
	// A file that dwz shares out may hold nothing but strings.
	if (!elf_file_debug_section(file, "info") && !elf_file_debug_section(file, "str"))
		return NULL;
	if (*file->sections.items[0].name) // its empty name is lent to others below
		return NULL;
	for (size_t i = 1; i < file->sections.count; i++) {
		struct section *section = &file->sections.items[i];
		// libdw trusts a string section to end with a terminator.
		struct cursor bytes =
		        section_bytes(file, is_needed(section->name) ? elf_file_section_at(file, i) : NULL);
		const char *tail = strrchr(section->name, '_');
		if (bytes.left && (strcmp(tail, "_str") != 0 || !bytes.at[bytes.left - 1]))
			continue;
		// libdw reads and decompresses every section that it knows by name. This changes our copy only.
		GElf_Shdr nameless = section->header;
		nameless.sh_name = file->sections.items[0].header.sh_name;
		if (!gelf_update_shdr(section->handle, &nameless))
			return NULL;
	}
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

// Steps through the address ranges of an entry. Start it zeroed.
struct range {
	ptrdiff_t offset;
	Dwarf_Addr base, start, end;
};

static bool next_range(struct walk *walk, Dwarf_Die *die, struct range *range)
{
	while (effort_step(&walk->effort) &&
	       (range->offset = dwarf_ranges(die, range->offset, &range->base, &range->start, &range->end)) > 0)
		if (!address_is_discarded(range->start))
			return true;
	return false;
}

// Moves the targets that `die` holds from the scope `outer` into a new one. Returns its id, or 0 if there were none.
static uint32_t claim(struct walk *walk, Dwarf_Die *die, uint32_t outer)
{
	uint32_t id = walk->scopes.count + 1, depth = outer ? walk->scopes.items[outer - 1].depth + 1 : 0;
	size_t claimed = 0;
	struct target *targets = walk->targets.items;
	for (struct range range = {0}; depth < MOST_INLINED && next_range(walk, die, &range);) {
		size_t i = addresses_below(targets, walk->targets.count, sizeof(*targets), range.start);
		for (; i < walk->targets.count && targets[i].address < range.end && effort_step(&walk->effort); i++) {
			if (targets[i].scope == outer) {
				targets[i].scope = id;
				claimed++;
			}
		}
	}
	if (!claimed)
		return 0;
	walk->unplaced -= outer ? 0 : claimed;
	vec_push(&walk->scopes, (struct scope){*die, outer, depth});
	return id;
}

// Whether to look inside `die`, and in which scope its children then are.
static bool enter(struct walk *walk, Dwarf_Die *die, uint32_t *scope)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_subprogram:
		*scope = claim(walk, die, 0);
		return *scope || walk->thorough;
	case DW_TAG_inlined_subroutine:
		*scope = *scope ? claim(walk, die, *scope) : 0;
		return *scope || walk->thorough;
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return true;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return walk->thorough;
	default:
		return false;
	}
}

// Returns the terminator of the children if it got that far, which saves libdw reading them again to step over them.
static uint8_t *visit_children(struct walk *walk, Dwarf_Die *parent, uint32_t scope, int nesting)
{
	Dwarf_Die die;
	if (nesting > MOST_NESTING || dwarf_child(parent, &die))
		return NULL;
	while (effort_step(&walk->effort)) {
		uint32_t inner = scope;
		uint8_t *end = enter(walk, &die, &inner) ? visit_children(walk, &die, inner, nesting + 1) : NULL;
		if (!scope && !walk->unplaced)
			break;
		Dwarf_Die next = {0};
		if (!end) {
			int status = dwarf_siblingof(&die, &next);
			if (status)
				return status > 0 ? next.addr : NULL;
		} else if (!dwarf_die_addr_die(walk->dwarf, end + 1, &next) || next.cu != die.cu) {
			break;
		} else if (!end[1]) {
			return end + 1;
		}
		die = next;
	}
	return NULL;
}

static struct location place_at(struct walk *walk, uint64_t file, uint32_t line)
{
	return (struct location){.file = line_table_path(&walk->lines, file, walk->arena), .line = line};
}

static void find_lines(struct walk *walk)
{
	walk->answers.count = 0;
	VEC_FOR(target, &walk->targets)
		vec_push(&walk->answers, (struct line_answer){target->address, .file = UINT64_MAX});
	Dwarf_Attribute attribute;
	line_table_read(&walk->lines, walk->file, die_number(&walk->unit, DW_AT_stmt_list, UINT64_MAX),
	                dwarf_formstring(dwarf_attr(&walk->unit, DW_AT_comp_dir, &attribute)));
	line_table_find(&walk->lines, walk->answers.items, walk->answers.count);
}

static void describe(struct walk *walk, const struct target *target, const struct line_answer *answer)
{
	struct spot *spot = target->spot;
	const char *symbol = spot->locations[0].function;
	struct scope *scope = target->scope ? &walk->scopes.items[target->scope - 1] : NULL;
	if (scope && scope->depth) {
		spot->count = scope->depth + 1;
		spot->locations = arena_alloc(walk->arena, spot->count * sizeof(*spot->locations));
	}
	struct location place = place_at(walk, answer->file, answer->line);
	for (; scope && scope->outer; scope = &walk->scopes.items[scope->outer - 1]) {
		place.function = die_name(&walk->namer, &scope->die);
		spot->locations[scope->depth] = place;
		if (!place.function) // it is in a file that is missing
			spot->count = scope->depth;
		place = place_at(walk, die_number(&scope->die, DW_AT_call_file, UINT64_MAX),
		                 die_number(&scope->die, DW_AT_call_line, 0));
	}
	// The symbol wins, so that a function has one name with and without DWARF.
	place.function = symbol || !scope ? symbol : die_name(&walk->namer, &scope->die);
	spot->locations[0] = place;
}

static void find_targets(struct walk *walk, struct spot *spots, size_t count, bool *taken)
{
	walk->targets.count = 0;
	for (struct range range = {0}; next_range(walk, &walk->unit, &range);) {
		size_t i = addresses_below(spots, count, sizeof(*spots), range.start);
		for (; i < count && spots[i].address < range.end && effort_step(&walk->effort); i++)
			if (!EXCHANGE(taken[i], true))
				vec_push(&walk->targets, (struct target){spots[i].address, &spots[i]});
	}
	vec_sort_by_address(&walk->targets);
}

static void describe_unit(struct walk *walk)
{
	walk->scopes.count = 0;
	walk->unplaced = walk->targets.count;
	for (int pass = 0; pass < 2 && walk->unplaced; pass++) {
		walk->thorough = pass;
		visit_children(walk, &walk->unit, 0, 0);
	}
	find_lines(walk);
	for (size_t i = 0; i < walk->targets.count && effort_is_left(&walk->effort); i++)
		describe(walk, &walk->targets.items[i], &walk->answers.items[i]);
}

void debug_info_describe(Dwarf *dwarf, struct elf_file *file, struct spot *spots, size_t count,
                         struct demangler *demangler, struct arena *arena)
{
	SCOPED(walk) struct walk walk = {dwarf, arena, {demangler, arena}, file, effort_begin()};
	SCOPED(mem) bool *taken = mem_zarray(count, sizeof(*taken));
	// Asking for a unit's second entry would make libdw open, and map, whatever file a split unit names.
	Dwarf_CU *unit = NULL;
	for (size_t left = count;
	     left && effort_is_left(&walk.effort) && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &walk.unit, NULL);
	     left -= walk.targets.count) {
		walk.targets.count = 0;
		if (!walk.unit.addr) // a version that libdw does not know
			continue;
		find_targets(&walk, spots, count, taken);
		if (walk.targets.count)
			describe_unit(&walk);
	}
}
