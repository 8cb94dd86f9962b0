#include "symbols/names.h"

#include <inttypes.h>

#include "symbols/addresses.h"
#include "symbols/demangle.h"
#include "symbols/plt.h"

struct names {
	char *module;
	struct image *image;
	struct elf_file *binary;
	struct symtab symbols;
	struct plt plt;
};

struct names *names_open(const struct names_subject *subject)
{
	struct names *names = mem_zalloc(sizeof(*names));
	names->module = mem_strdup(subject->module);
	names->image = subject->image;
	if (names->image && image_unchanged(names->image))
		names->binary = elf_file_open(image_fd(names->image), false);
	if (names->binary)
		symtab_add(&names->symbols, names->binary);
	return names;
}

void names_deepen(struct names *names, const struct names_search *search)
{
	(void)names;
	(void)search;
}

enum name_detail names_detail(const struct names *names)
{
	return names->symbols.detail;
}

void names_lookup(struct names *names, const uint64_t *addresses, size_t count, struct arena *arena,
                  struct frame_name *names_out)
{
	SCOPED(demangler) struct demangler demangler = {0};
	for (size_t i = 0; i < count; i++) {
		struct location *location = arena_alloc(arena, sizeof(*location));
		const struct elf_symbol *symbol = symtab_find(&names->symbols, addresses[i]);
		uint64_t start = addresses[i];
		const char *name = NULL;
		if (names->image)
			image_function(names->image, addresses[i], &start, &name);
		SCOPED(mem) char *offset = mem_printf("%s+0x%" PRIx64, names->module, start);
		name = name ? name : offset;
		location->function =
		        symbol ? demangle(&demangler, symbol->name, arena) : arena_text(arena, name, strlen(name));
		names_out[i] = (struct frame_name){location, 1};
	}
}

void names_free(struct names *names)
{
	if (!names)
		return;
	symtab_cleanup(&names->symbols);
	elf_file_free(names->binary);
	free(names->module);
	free(names);
}
