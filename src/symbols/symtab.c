#include "symbols/symtab.h"

#include "base/parse.h"
#include "symbols/addresses.h"

enum {
	VERSION_HIDDEN = 0x8000,
	COMPARED_BYTES = 256,
	MOST_NESTING = 16
};

// What counts against an alias, worst first. Exports lead, so that finding a debug file renames no function.
enum {
	COST_NOT_EXPORTED = 1 << 8,
	COST_NOT_FUNCTION = 1 << 7,
	COST_LOCAL = 1 << 6,
	COST_OLD_VERSION = 1 << 5, // cfree for free
	COST_UNDERSCORE = 1 << 1,  // each, up to 7: __libc_malloc for malloc
	COST_WEAK = 1
};

static uint16_t alias_cost(const GElf_Sym *symbol, const char *name, bool exported, bool old_version)
{
	unsigned binding = GELF_ST_BIND(symbol->st_info), underscores = 0;
	while (underscores < 7 && name[underscores] == '_')
		underscores++;
	return !exported * COST_NOT_EXPORTED | (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE) * COST_NOT_FUNCTION |
	       (binding == STB_LOCAL) * COST_LOCAL | old_version * COST_OLD_VERSION | underscores * COST_UNDERSCORE |
	       (binding == STB_WEAK) * COST_WEAK;
}

// How many bytes of a code section follow the symbol; 0 if it does not name code.
static uint64_t code_after(const struct elf_file *file, const GElf_Sym *symbol)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || symbol->st_shndx >= SHN_LORESERVE ||
	    symbol->st_shndx >= file->sections.count)
		return 0;
	const struct section *section = &file->sections.items[symbol->st_shndx];
	uint64_t offset = symbol->st_value - section->header.sh_addr;
	// Some linkers label stubs, each in its own way; plt.c names them all alike.
	bool is_code = (section->header.sh_flags & SHF_EXECINSTR) && !starts_with(section->name, ".plt");
	return is_code && offset < section->header.sh_size ? section->header.sh_size - offset : 0;
}

// In .symtab the current version is written name@@VERSION and an old one name@VERSION.
static bool is_old_version(const char *name, Elf_Data *versions, int index)
{
	GElf_Versym version;
	if (versions)
		return gelf_getversym(versions, index, &version) && (version & VERSION_HIDDEN);
	const char *mark = memchr(name, '@', strnlen(name, 64));
	return mark && mark[1] != '@';
}

static void add_section(struct symtab *table, struct elf_file *file, struct section *section, bool exported)
{
	Elf_Data *data = section_data(file, section);
	if (!data)
		return;
	struct string_table strings = section_strings(file, elf_file_section_at(file, section->header.sh_link));
	Elf_Data *versions = exported ? section_data(file, elf_file_section(file, ".gnu.version")) : NULL;
	GElf_Sym symbol;
	for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
		uint64_t room = code_after(file, &symbol);
		const char *name = room ? string_table_at(strings, symbol.st_name) : "";
		if (!*name || starts_with(name, ".L"))
			continue;
		uint64_t size = symbol.st_size ? MIN(symbol.st_size, room) : room;
		uint16_t cost = alias_cost(&symbol, name, exported, is_old_version(name, versions, i));
		unsigned type = GELF_ST_TYPE(symbol.st_info);
		vec_push(&table->symbols,
		         (struct elf_symbol){symbol.st_value, name, MIN(size, UINT32_MAX), 0, cost, !symbol.st_size,
		                             type == STT_NOTYPE, type == STT_GNU_IFUNC});
		table->detail = MAX(table->detail, exported ? DETAIL_EXPORTS : DETAIL_SYMBOLS);
	}
}

static size_t compared_length(const char *name)
{
	size_t length = strnlen(name, COMPARED_BYTES);
	const char *version = memchr(name, '@', length);
	return version ? (size_t)(version - name) : length;
}

static bool is_better(const struct elf_symbol *left, const struct elf_symbol *right)
{
	if (left->cost != right->cost)
		return left->cost < right->cost;
	size_t left_length = compared_length(left->name), right_length = compared_length(right->name);
	return left_length != right_length ? left_length < right_length
	                                   : memcmp(left->name, right->name, left_length) < 0;
}

// The best name, with the largest size that any alias states.
static void merge_alias(struct elf_symbol *kept, const struct elf_symbol *alias)
{
	if (is_better(alias, kept)) {
		kept->name = alias->name;
		kept->cost = alias->cost;
	}
	if (!alias->sizeless) {
		kept->size = kept->sizeless ? alias->size : MAX(kept->size, alias->size);
		kept->sizeless = false;
	}
}

// The innermost sized symbol around `address`, looking outwards from `symbol`.
static const struct elf_symbol *enclosing(const struct symtab *table, const struct elf_symbol *symbol, uint64_t address)
{
	for (int depth = 0; depth < MOST_NESTING; depth++) {
		if (!symbol->sizeless && address - symbol->address < symbol->size)
			return symbol;
		if (!symbol->outer)
			break;
		symbol = &table->symbols.items[symbol->outer - 1];
	}
	return NULL;
}

static void settle(struct symtab *table)
{
	vec_sort_by_address(&table->symbols);
	struct elf_symbol *symbols = table->symbols.items;
	size_t kept = 0;
	for (size_t i = 0; i < table->symbols.count; i++) {
		if (kept && symbols[kept - 1].address == symbols[i].address) {
			merge_alias(&symbols[kept - 1], &symbols[i]);
			continue;
		}
		const struct elf_symbol *outer = kept ? enclosing(table, &symbols[kept - 1], symbols[i].address) : NULL;
		symbols[kept] = symbols[i];
		symbols[kept++].outer = outer ? outer - symbols + 1 : 0;
	}
	table->symbols.count = kept;
}

void symtab_list(struct symtab *table, struct elf_file *file)
{
	add_section(table, file, elf_file_section(file, ".dynsym"), true);
	add_section(table, file, elf_file_section(file, ".symtab"), false);
}

void symtab_add(struct symtab *table, struct elf_file *file)
{
	size_t before = table->symbols.count;
	symtab_list(table, file);
	if (table->symbols.count > before)
		settle(table);
}

const struct elf_symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	const struct elf_symbol *nearest = vec_floor(&table->symbols, address);
	if (!nearest)
		return NULL;
	const struct elf_symbol *sized = enclosing(table, nearest, address);
	if (sized)
		return sized;
	return nearest->sizeless && !nearest->outer && address - nearest->address < nearest->size ? nearest : NULL;
}

void symtab_cleanup(struct symtab *table)
{
	vec_free(&table->symbols);
}
