// Public names: the linker's symbols, which are all that a stripped PDB has. They have no sizes.
#include <ctype.h>

#include "base/parse.h"
#include "symbols/pdb/lookup.h"
#include "symbols/pdb/undecorate.h"

enum {
	S_PUB32 = 0x110e,
	PUBLIC_IS_CODE = 3
};

struct public
{
	uint64_t place;
	const char *name;
	bool is_code;
};

// NGEN writes "[COLD] System.String.Concat(System.String[])". Returns the length of the name in that.
static size_t managed_name(const char **symbol)
{
	static const char cold[] = "[COLD] ";
	if (starts_with(*symbol, cold))
		*symbol += strlen(cold);
	return strcspn(*symbol, "(");
}

// C functions show their calling convention: _name and _name@8 and @name@8 on x86, name@@16 anywhere.
static size_t c_name(const char **symbol, bool is_x86)
{
	const char *start = *symbol, *end = start + strlen(start), *digits = end;
	while (digits > start && isdigit((unsigned char)digits[-1]))
		digits--;
	bool has_size = digits < end && digits - start > 2 && digits[-1] == '@';
	if (has_size && digits[-2] == '@')
		return digits - 2 - start;
	if (!is_x86)
		return end - start;
	*symbol += *start == '_' || (has_size && *start == '@');
	return (has_size ? digits - 1 : end) - *symbol;
}

const char *pdb_public_name(struct pdb_lookup *lookup, const char *symbol)
{
	SCOPED(buffer) struct buffer name = {0};
	const char *start = symbol;
	if (*symbol != '?') {
		size_t length = strchr(symbol, '(') ? managed_name(&start) : c_name(&start, lookup->dbi.is_x86);
		buffer_add(&name, start, length);
		if (symbol_is_mangled(buffer_text(&name))) // by MinGW or Rust
			return demangle(&lookup->demangler, name.items, lookup->arena);
	} else {
		undecorate(symbol, &name);
	}
	return name.count ? arena_text(lookup->arena, name.items, name.count)
	                  : arena_text(lookup->arena, symbol, strlen(symbol));
}

static bool is_better(const struct public *new, const struct public *old)
{
	if (new->place != old->place || !old->name)
		return new->place >= old->place;
	return new->is_code != old->is_code ? new->is_code : strcmp(new->name, old->name) < 0;
}

// Static functions have no public name, so a name must not run on into what another object file or COMDAT gave.
static bool reaches(const struct dbi *dbi, const struct public *public, uint64_t place)
{
	static const char string_literal[] = "??_C@";
	const struct dbi_contribution *contribution = vec_floor(&dbi->contributions, place);
	return public->name && public->place >> 32 == place >> 32 &&
	       (!contribution || contribution->place <= public->place) && !starts_with(public->name, string_literal);
}

void pdb_describe_publics(struct pdb_lookup *lookup)
{
	SCOPED(buffer) struct buffer bytes = {0};
	struct cursor records = msf_read(lookup->msf, lookup->dbi.symbols_stream, UINT32_MAX, &bytes);
	// For each spot, the last name since the spot before it.
	SCOPED(mem) struct public *nearest = mem_zarray(lookup->spots.count + 1, sizeof(*nearest));
	while (records.left) {
		uint16_t kind;
		struct cursor record = cursor_record(&records, &kind);
		if (kind != S_PUB32)
			continue;
		struct public public = {.is_code = cursor_u32(&record) & PUBLIC_IS_CODE};
		public.place = cursor_place(&record);
		public.name = cursor_string(&record);
		struct public *slot = &nearest[pdb_spot_from(lookup, public.place) - lookup->spots.items];
		if (*public.name && is_better(&public, slot))
			*slot = public;
	}
	const struct public *current = nearest;
	const char *readable = NULL;
	for (size_t i = 0; i < lookup->spots.count && effort_step(&lookup->effort); i++) {
		struct pdb_spot *spot = &lookup->spots.items[i];
		if (nearest[i].name) {
			current = &nearest[i];
			readable = NULL;
		}
		if (spot->real.function || !reaches(&lookup->dbi, current, spot->place))
			continue;
		readable = readable ? readable : pdb_public_name(lookup, current->name);
		spot->real.function = readable;
	}
}
