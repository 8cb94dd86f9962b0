#include "symbols/data_symbols.h"

#include "symbols/demangle.h"

static void add_table(struct data_symbols *symbols, struct elf_file *file, struct section *section)
{
	Elf_Data *data = section_data(file, section);
	if (!data)
		return;
	struct string_table strings = section_strings(file, elf_file_section_at(file, section->header.sh_link));
	// Names can overlap, and so add up to far more than the table.
	size_t budget_bytes = 4 * strings.size;
	GElf_Sym symbol;
	for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
		unsigned type = GELF_ST_TYPE(symbol.st_info);
		if ((type != STT_OBJECT && type != STT_TLS) || symbol.st_shndx == SHN_UNDEF)
			continue;
		const char *name = string_table_at(strings, symbol.st_name);
		size_t length = strnlen(name, NAME_MOST_BYTES);
		if (__builtin_sub_overflow(budget_bytes, length, &budget_bytes))
			return;
		uint32_t id = strings_intern(&symbols->names, name, length);
		bool is_new = id >= symbols->addresses.count;
		vec_extend_to(&symbols->addresses, id + 1);
		uint64_t *address = &symbols->addresses.items[id];
		*address = type == STT_OBJECT && (is_new || *address == symbol.st_value) ? symbol.st_value : 0;
	}
}

void data_symbols_read(struct data_symbols *symbols, struct names *names)
{
	names_find_symbols(names);
	struct names_files files = names_files(names);
	for (size_t i = 0; i < files.count; i++) {
		add_table(symbols, files.all[i], elf_file_section(files.all[i], ".dynsym"));
		add_table(symbols, files.all[i], elf_file_section(files.all[i], ".symtab"));
	}
}

void data_symbols_cleanup(struct data_symbols *symbols)
{
	strings_cleanup(&symbols->names);
	vec_free(&symbols->addresses);
}

uint64_t data_symbols_address(const struct data_symbols *symbols, const char *name, size_t length)
{
	uint32_t id = strings_find(&symbols->names, name, length);
	return id ? symbols->addresses.items[id] : 0;
}

uint64_t data_symbol_slot(struct elf_file *binary, uint64_t address)
{
	_Static_assert(R_X86_64_GLOB_DAT == R_386_GLOB_DAT, "one number serves both");
	Elf_Data *table = section_data(binary, elf_file_section(binary, ".dynsym"));
	Elf_Data *data = section_data(binary, elf_file_section(binary, binary->is_32_bit ? ".rel.dyn" : ".rela.dyn"));
	GElf_Rela relocation;
	GElf_Sym symbol;
	for (int i = 0; table && data && relocation_read(data, i, &relocation); i++)
		if (GELF_R_TYPE(relocation.r_info) == R_X86_64_GLOB_DAT &&
		    gelf_getsym(table, (int)GELF_R_SYM(relocation.r_info), &symbol) && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_value == address)
			return relocation.r_offset;
	return 0;
}
