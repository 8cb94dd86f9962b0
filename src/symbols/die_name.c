// A mangled name says it all, and gives the same text as the function's symbol. GCC leaves it out for functions that
// are local to a unit, and then the name is put together from the entries around the declaration.
#include "symbols/die_name.h"

#include <dwarf.h>

#include "base/parse.h"
#include "symbols/addresses.h"

enum {
	MOST_REFERENCES = 32,
	MOST_SCOPES = 32,
	QUALIFIED_MOST_BYTES = 32 << 10
};

static const char *name_of(struct die_namer *namer, Dwarf_Die *die, int depth);

static const char *text_of(Dwarf_Die *die, unsigned code)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(die, code, &attribute));
}

// The child of `parent` that is, or holds, `die`. libdw has no link upwards, so children are listed once and bisected.
static bool child_towards(struct die_namer *namer, Dwarf_Die *parent, const Dwarf_Die *die, Dwarf_Die *child_out)
{
	uint32_t *id = idmap_slot(&namer->family_ids, (uintptr_t)parent->addr);
	if (!*id) {
		size_t first = namer->children.count;
		Dwarf_Die child;
		for (int end = dwarf_child(parent, &child); !end; end = dwarf_siblingof(&child, &child))
			vec_push(&namer->children, child);
		vec_push(&namer->families, (struct die_family){first, namer->children.count - first});
		*id = namer->families.count;
	}
	struct die_family family = namer->families.items[*id - 1];
	if (!family.count)
		return false;
	const Dwarf_Die *children = namer->children.items + family.first;
	size_t after = addresses_below(children, family.count, sizeof(*children), (uintptr_t)die->addr + 1);
	if (after)
		*child_out = children[after - 1];
	return after;
}

static void add_part(struct buffer *text, const char *part)
{
	if (text->count > QUALIFIED_MOST_BYTES)
		return;
	if (text->count)
		buffer_add_text(text, "::");
	buffer_add(text, part, strnlen(part, QUALIFIED_MOST_BYTES));
}

static void add_scope(struct die_namer *namer, struct buffer *text, Dwarf_Die *scope, const char *function, int depth)
{
	const char *name = text_of(scope, DW_AT_name);
	switch (dwarf_tag(scope)) {
	case DW_TAG_namespace:
		add_part(text, name ? name : "(anonymous namespace)");
		break;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		add_part(text, name ? name : starts_with(function, "operator()") ? "{lambda}" : "{unnamed type}");
		break;
	case DW_TAG_subprogram:
		name = name_of(namer, scope, depth + 1);
		text->count = 0; // that name is whole
		add_part(text, name ? name : "{unnamed function}");
		break;
	default:
		break;
	}
}

static bool has_scopes(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);
	return language != DW_LANG_C && language != DW_LANG_C89 && language != DW_LANG_C99 && language != DW_LANG_C11 &&
	       language != DW_LANG_Go;
}

static const char *qualify(struct die_namer *namer, Dwarf_Die *declaration, const char *name, int depth)
{
	SCOPED(buffer) struct buffer text = {0};
	Dwarf_Die scope;
	if (dwarf_diecu(declaration, &scope, NULL, NULL) && has_scopes(&scope))
		for (int i = 0; i < MOST_SCOPES && child_towards(namer, &scope, declaration, &scope) &&
		                scope.addr != declaration->addr;
		     i++)
			add_scope(namer, &text, &scope, name, depth);
	add_part(&text, name);
	return arena_text(namer->arena, text.items, text.count);
}

static const char *find_name(struct die_namer *namer, Dwarf_Die *die, int depth)
{
	const char *mangled = text_of(die, DW_AT_linkage_name);
	mangled = mangled ? mangled : text_of(die, DW_AT_MIPS_linkage_name);
	// In C it is an assembler label, such as __GI_malloc, and the plain name reads better.
	if (mangled && symbol_is_mangled(mangled))
		return demangle(namer->demangler, mangled, namer->arena);
	Dwarf_Attribute attribute;
	Dwarf_Die origin;
	if (dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin) ||
	    dwarf_formref_die(dwarf_attr(die, DW_AT_specification, &attribute), &origin))
		return name_of(namer, &origin, depth + 1);
	const char *name = text_of(die, DW_AT_name);
	return name && *name ? qualify(namer, die, name, depth) : NULL;
}

static const char *name_of(struct die_namer *namer, Dwarf_Die *die, int depth)
{
	uint32_t id = idmap_get(&namer->name_ids, (uintptr_t)die->addr);
	if (id)
		return namer->names.items[id - 1];
	if (depth > MOST_REFERENCES)
		return NULL;
	vec_push(&namer->names, NULL); // what a cycle of references finds
	id = *idmap_slot(&namer->name_ids, (uintptr_t)die->addr) = namer->names.count;
	const char *name = find_name(namer, die, depth);
	return namer->names.items[id - 1] = name;
}

const char *die_name(struct die_namer *namer, Dwarf_Die *die)
{
	return name_of(namer, die, 0);
}

void die_namer_cleanup(struct die_namer *namer)
{
	idmap_cleanup(&namer->name_ids);
	vec_free(&namer->names);
	idmap_cleanup(&namer->family_ids);
	vec_free(&namer->families);
	vec_free(&namer->children);
}
