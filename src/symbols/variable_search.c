#include "symbols/variable_search.h"

#include <dwarf.h>

#include "symbols/addresses.h"
#include "symbols/data_symbols.h"
#include "symbols/die_name.h"
#include "symbols/effort.h"
#include "symbols/name_pattern.h"
#include "symbols/variable_path.h"

enum {
	MOST_NESTING = 64,
	MOST_LISTED = 1 << 20
};

struct candidate {
	Dwarf_Die die;
	uint64_t address; // 0 if each thread has its own
	const char *name, *file;
	size_t typed_length;
	int rank;
};

struct search {
	const char *text, *file; // the latter may be NULL
	struct variables *found;
	void (*visit)(struct search *search, Dwarf_Die *variable, Dwarf_Die *function);
	struct effort effort;
	struct demangler demangler;
	struct die_namer namer;
	const char *unit_name;
	struct candidate best, rival;
};

static void search_cleanup(struct search *search)
{
	die_namer_cleanup(&search->namer);
	demangler_cleanup(&search->demangler);
}

static void visit_children(struct search *search, Dwarf_Die *parent, Dwarf_Die *function, int nesting)
{
	Dwarf_Die die;
	for (int end = nesting > MOST_NESTING || dwarf_child(parent, &die); !end && effort_step(&search->effort);
	     end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		if (tag == DW_TAG_variable && dwarf_hasattr(&die, DW_AT_location))
			search->visit(search, &die, function);
		else if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_lexical_block)
			visit_children(search, &die, tag == DW_TAG_subprogram ? &die : function, nesting + 1);
	}
}

static void visit_units(struct search *search, Dwarf *dwarf)
{
	search->effort = effort_begin();
	search->namer = (struct die_namer){&search->demangler, &search->found->arena};
	Dwarf_Die root;
	for (Dwarf_CU *unit = NULL;
	     effort_is_left(&search->effort) && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL);) {
		const char *path = root.addr ? dwarf_diename(&root) : NULL;
		search->unit_name = path ? basename(path) : "";
		if (root.addr && (!search->file || !strcmp(search->file, search->unit_name)))
			visit_children(search, &root, NULL, 0);
	}
}

// False for a variable on the stack or in registers, and for one that the linker dropped.
static bool find_address(Dwarf_Die *variable, uint64_t *address_out)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Op *steps;
	size_t count;
	Dwarf_Block block;
	*address_out = 0;
	if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &location), &block))
		return false;
	// Go writes it in a form that libdw does not take for a location.
	if ((block.length == 5 || block.length == 9) && *block.data == DW_OP_addr)
		memcpy(address_out, block.data + 1, block.length - 1);
	else if (dwarf_getlocation(&location, &steps, &count) || !count)
		return false;
	else if (steps[count - 1].atom == DW_OP_form_tls_address || steps[count - 1].atom == DW_OP_GNU_push_tls_address)
		return true;
	else if (count == 1 && steps->atom == DW_OP_addrx && !dwarf_getlocation_attr(&location, steps, &indexed))
		dwarf_formaddr(&indexed, address_out);
	return !address_is_discarded(*address_out);
}

// C has no scopes of its own, so a static variable in a function is given the one that C++ would.
static const char *qualified_name(struct search *search, Dwarf_Die *variable, Dwarf_Die *function)
{
	const char *name = die_name(&search->namer, variable);
	const char *outer = name && function && !strstr(name, "::") ? die_name(&search->namer, function) : NULL;
	SCOPED(mem) char *joined = outer ? mem_printf("%s::%s", outer, name) : NULL;
	return joined ? arena_text(&search->found->arena, joined, strlen(joined)) : name;
}

// How much of the text is the name, with any of its outer scopes left out.
static size_t typed_length(const char *text, const char *name, bool *is_whole_out)
{
	for (const char *tail = name; tail; tail = (tail = strstr(tail, "::")) ? tail + 2 : NULL) {
		size_t length = strlen(tail);
		*is_whole_out = tail == name;
		if (!strncmp(text, tail, length) && strchr(".[-", text[length]))
			return length;
	}
	return 0;
}

static void consider(struct search *search, Dwarf_Die *variable, Dwarf_Die *function)
{
	const char *plain = dwarf_diename(variable);
	struct candidate candidate = {*variable, .file = search->unit_name};
	bool is_whole;
	if (!plain || !strstr(search->text, plain) || !find_address(variable, &candidate.address) ||
	    !(candidate.name = qualified_name(search, variable, function)) ||
	    !(candidate.typed_length = typed_length(search->text, candidate.name, &is_whole)))
		return;
	candidate.rank = 1 + 2 * is_whole + dwarf_hasattr_integrate(variable, DW_AT_external);
	if (candidate.rank > search->best.rank) {
		search->best = candidate;
		search->rival.rank = 0;
	} else if (candidate.rank == search->best.rank && candidate.address != search->best.address) {
		search->rival = candidate;
	}
}

// Reading a library's DWARF takes far longer than its symbols, which mostly show that there is no need.
static bool may_define(struct names *names, const char *expression, bool *has_symbol_out)
{
	SCOPED(mem) char *root = mem_printf("%.*s", (int)strcspn(expression, ".[-"), expression);
	const char *last = strrchr(root, ':') ? strrchr(root, ':') + 1 : root;
	SCOPED(data_symbols) struct data_symbols symbols = {0};
	data_symbols_read(&symbols, names);
	*has_symbol_out = strings_find(&symbols.names, root, strlen(root));
	VEC_FOR(name, &symbols.names.all)
		if (strstr(name->text, last))
			return true;
	return false;
}

static bool follow_best(struct search *search, struct names_files files, const char *expression, struct error *err)
{
	struct candidate *best = &search->best;
	const char *path = search->text + best->typed_length;
	struct variable start = {arena_text(&search->found->arena, expression, path - expression),
	                         .offsets = {best->address}, .pointer_bytes = files.binary->is_32_bit ? 4 : 8};
	Dwarf_Die type;
	if (search->rival.rank)
		return fail_usage(err, "there are several %.100s: write %.100s::%.200s or %.100s::%.200s", start.name,
		                  best->file, best->name, search->rival.file, search->rival.name);
	if (!best->address)
		return fail_usage(err, "each thread has its own %.100s, and only globals can be sampled", start.name);
	if (!die_type(&best->die, &type))
		return fail(err, "the debug information gives no type for %.100s: compile with -g", start.name);
	uint64_t slot = image_is_program(files.image) ? 0 : data_symbol_slot(files.binary, best->address);
	if (slot) {
		start.offsets[0] = slot;
		start.pointer_count = 1;
	}
	return variable_path_follow(&start, &type, path, search->found, err);
}

bool variables_find(struct names *names, const char *expression, struct variables *found, struct error *err)
{
	const char *scope_end = strstr(expression, "::");
	bool has_file = scope_end && memchr(expression, '.', scope_end - expression), has_symbol;
	SCOPED(mem) char *file = has_file ? mem_printf("%.*s", (int)(scope_end - expression), expression) : NULL;
	SCOPED(search) struct search search = {has_file ? scope_end + 2 : expression, file, found, consider};
	if (!may_define(names, search.text, &has_symbol))
		return true;
	names_deepen(names, NULL);
	struct names_files files = names_files(names);
	if (!files.dwarf || !files.binary)
		return !has_symbol || fail(err,
		                           "the type of %.100s is unknown without debug information: compile with -g, "
		                           "or install the debug package",
		                           expression);
	visit_units(&search, files.dwarf);
	return !search.best.rank || follow_best(&search, files, expression, err);
}

static void add_if_matching(struct search *search, Dwarf_Die *variable, Dwarf_Die *function)
{
	struct variables *found = search->found;
	uint64_t address;
	Dwarf_Die type;
	const char *name = found->all.count < MOST_LISTED && find_address(variable, &address) && address
	                           ? qualified_name(search, variable, function)
	                           : NULL;
	if (name && name_matches(search->text, name) && die_type(variable, &type))
		vec_push(&found->all, (struct variable){name, variable_type_name(&type, &found->arena)});
}

void variables_list(struct names *names, const char *pattern, struct variables *found)
{
	names_deepen(names, NULL);
	Dwarf *dwarf = names_files(names).dwarf;
	SCOPED(search) struct search search = {pattern, NULL, found, add_if_matching};
	if (dwarf)
		visit_units(&search, dwarf);
}
