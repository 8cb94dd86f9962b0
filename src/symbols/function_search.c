#include "symbols/function_search.h"

#include "symbols/addresses.h"
#include "symbols/demangle.h"
#include "symbols/effort.h"
#include "symbols/function_code.h"
#include "symbols/name_pattern.h"

static void drop_repeats(struct found_functions *found)
{
	vec_sort_by_address(&found->all);
	size_t kept = 0;
	VEC_FOR(function, &found->all)
		if (!kept || found->all.items[kept - 1].address != function->address)
			found->all.items[kept++] = *function;
	found->all.count = kept;
}

void functions_find(struct names *names, const char *pattern, struct found_functions *found)
{
	names_find_symbols(names);
	struct names_files files = names_files(names);
	SCOPED(symtab) struct symtab table = {0};
	for (size_t i = 0; i < files.count; i++)
		symtab_list(&table, files.all[i]);
	SCOPED(buffer) struct buffer clue = {0};
	name_pattern_clue(pattern, &clue);
	SCOPED(demangler) struct demangler demangler = {0};
	struct effort effort = effort_begin();
	VEC_FOR(symbol, &table.symbols) {
		if (!effort_step(&effort))
			break;
		if (symbol->sizeless || symbol->is_label || strnlen(symbol->name, NAME_MOST_BYTES) == NAME_MOST_BYTES ||
		    !strstr(symbol->name, buffer_text(&clue)) || symbol_is_cold_part(symbol->name))
			continue;
		SCOPED(arena) struct arena scratch = {0};
		const char *name = demangle(&demangler, symbol->name, &scratch);
		if (!name_matches(pattern, name) && strcmp(pattern, symbol->name) != 0)
			continue;
		// Of several aliases that a wildcard chooses, the one that stacks show.
		const struct elf_symbol *usual = symtab_find(files.symbols, symbol->address);
		const char *usual_name = usual && usual->address == symbol->address && usual->name != symbol->name
		                                 ? demangle(&demangler, usual->name, &scratch)
		                                 : NULL;
		name = usual_name && name_matches(pattern, usual_name) ? usual_name : name;
		vec_push(&found->all,
		         (struct found_function){symbol->address, symbol->size,
		                                 arena_text(&found->arena, name, strlen(name)), symbol->is_resolver});
	}
	drop_repeats(found);
}

void found_functions_cleanup(struct found_functions *found)
{
	vec_free(&found->all);
	arena_cleanup(&found->arena);
}
