#include "symbols/variable_path.h"

#include <ctype.h>
#include <dwarf.h>
#include <inttypes.h>

#include "base/parse.h"
#include "base/suggest.h"
#include "symbols/die_number.h"

enum {
	MOST_NESTING = 32,
	MOST_MEMBERS = 1 << 16, // that one path may look at
	SHOWN_NAME_BYTES = 200
};

#define UNKNOWN UINT64_MAX

// Where the path has led so far.
struct place {
	struct variable variable;
	Dwarf_Die declared, type; // the latter without typedefs and qualifiers
	unsigned dimension;       // of an array: how many indices it has been given
	uint64_t bit_count;       // of a bit-field
};

struct members {
	struct member {
		const char *name;
		struct place place;
	} * items;
	size_t count, capacity;
};

struct walk {
	struct variables *found;
	struct buffer name;
	size_t first, members_left;
	bool has_too_many;
};

bool die_type(Dwarf_Die *die, Dwarf_Die *type_out)
{
	Dwarf_Attribute attribute;
	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type_out);
}

const char *variable_type_name(Dwarf_Die *type, struct arena *arena)
{
	Dwarf_Die die = *type;
	SCOPED(buffer) struct buffer marks = {0};
	const char *name = NULL;
	for (int i = 0; i < MOST_NESTING && !(name = dwarf_diename(&die)); i++) {
		int tag = dwarf_tag(&die);
		buffer_add_text(&marks, tag == DW_TAG_pointer_type ? "*" : tag == DW_TAG_array_type ? "[]" : "");
		if (!die_type(&die, &die))
			break;
	}
	int tag = dwarf_tag(&die);
	const char *kind = tag == DW_TAG_structure_type     ? "struct "
	                   : tag == DW_TAG_union_type       ? "union "
	                   : tag == DW_TAG_enumeration_type ? "enum "
	                                                    : "";
	SCOPED(mem)
	char *text = mem_printf("%s%.*s%s", kind, SHOWN_NAME_BYTES,
	                        name    ? name
	                        : *kind ? "{...}"
	                                : "void",
	                        buffer_text(&marks));
	return arena_text(arena, text, strlen(text));
}

static bool take_type_of(struct place *place, Dwarf_Die *die)
{
	place->dimension = 0;
	return die_type(die, &place->declared) && !dwarf_peel_type(&place->declared, &place->type);
}

static void move_by(struct place *place, uint64_t bytes)
{
	place->variable.offsets[place->variable.pointer_count] += bytes;
}

static bool is_pointer(struct place *place)
{
	int tag = dwarf_tag(&place->type);
	return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type;
}

static bool is_structure(struct place *place)
{
	int tag = dwarf_tag(&place->type);
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool follow_pointer(struct place *place, const char *name, struct error *err)
{
	if (place->variable.pointer_count == VARIABLE_MOST_POINTERS)
		return fail_usage(err, "%.200s leads through more than %d pointers", name, VARIABLE_MOST_POINTERS);
	place->variable.pointer_count++;
	return take_type_of(place, &(Dwarf_Die){place->type.addr, place->type.cu}) ||
	       fail_usage(err, "%.200s points to no known type", name);
}

// Older DWARF counts a bit-field's place from the high end of the integer that holds it.
static bool enter_member(struct place *place, Dwarf_Die *member)
{
	uint64_t bytes = die_number(member, DW_AT_data_member_location,
	                            dwarf_hasattr(member, DW_AT_data_member_location) ? UNKNOWN : 0);
	if (bytes == UNKNOWN || dwarf_hasattr(member, DW_AT_declaration) || !take_type_of(place, member))
		return false;
	uint64_t bits = die_number(member, DW_AT_data_bit_offset, 0);
	place->bit_count = die_number(member, DW_AT_bit_size, 0);
	if (dwarf_hasattr(member, DW_AT_bit_offset))
		bits = 8 * die_number(member, DW_AT_byte_size, dwarf_bytesize(&place->type)) - place->bit_count -
		       die_number(member, DW_AT_bit_offset, 0);
	move_by(place, bytes + bits / 8);
	place->variable.first_bit = bits % 8;
	return true;
}

// Those of base classes and of nameless members count as its own, and come after its own.
static void list_members(struct walk *walk, struct place *place, struct members *members, int nesting)
{
	for (int pass = 0; pass < 2 && nesting < MOST_NESTING; pass++) {
		Dwarf_Die child;
		for (int end = dwarf_child(&place->type, &child); !end && walk->members_left;
		     end = dwarf_siblingof(&child, &child)) {
			walk->members_left--;
			int tag = dwarf_tag(&child);
			const char *name = dwarf_diename(&child);
			struct place inner = *place;
			if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || (name == NULL) != pass ||
			    !enter_member(&inner, &child))
				continue;
			if (name)
				vec_push(members, (struct member){name, inner});
			else if (is_structure(&inner))
				list_members(walk, &inner, members, nesting + 1);
		}
	}
}

// How many elements the array's next index chooses among, or UNKNOWN; and the place of the first.
static bool enter_array(struct place *place, uint64_t *count_out, uint64_t *stride_out)
{
	Dwarf_Die array = place->type, range;
	struct place element = *place;
	Dwarf_Word stride;
	if (!take_type_of(&element, &array) || dwarf_aggregate_size(&element.type, &stride))
		return false;
	unsigned dimensions = 0;
	*count_out = UNKNOWN;
	for (int end = dwarf_child(&array, &range); !end && dimensions < MOST_NESTING;
	     end = dwarf_siblingof(&range, &range), dimensions++) {
		uint64_t count = die_number(&range, DW_AT_count, die_number(&range, DW_AT_upper_bound, UNKNOWN) + 1);
		if (dimensions == place->dimension)
			*count_out = count ? count : UNKNOWN;
		else if (dimensions > place->dimension)
			stride *= count;
	}
	*stride_out = stride;
	if (++place->dimension >= dimensions)
		*place = element;
	return true;
}

static bool take_index(struct walk *walk, struct place *place, const char **path, struct error *err)
{
	const char *name = buffer_text(&walk->name);
	char *end;
	uint64_t index = strtoull(*path + 1, &end, 10), count = UNKNOWN, stride;
	if (!isdigit((unsigned char)(*path)[1]) || *end != ']')
		return fail_usage(err, "after %.200s, an index is written as a number: [3]", name);
	*path = end + 1;
	bool was_pointer = is_pointer(place);
	if (was_pointer && !follow_pointer(place, name, err))
		return false;
	if (was_pointer ? dwarf_aggregate_size(&place->type, &stride)
	                : dwarf_tag(&place->type) != DW_TAG_array_type || !enter_array(place, &count, &stride))
		return fail_usage(err, "%.200s is not an array of a known type", name);
	if (index >= count)
		return fail_usage(err, "%.200s has %" PRIu64 " elements, so there is no [%" PRIu64 "]", name, count,
		                  index);
	move_by(place, index * stride);
	return true;
}

static bool take_field(struct walk *walk, struct place *place, const char **path, struct error *err)
{
	const char *name = buffer_text(&walk->name);
	if (**path != '.' && !starts_with(*path, "->"))
		return fail_usage(err, "after %.200s must come .FIELD, ->FIELD or [INDEX]", name);
	*path += **path == '.' ? 1 : 2;
	SCOPED(mem) char *field = mem_printf("%.*s", (int)strcspn(*path, ".-["), *path);
	*path += strlen(field);
	if (is_pointer(place) && !follow_pointer(place, name, err))
		return false;
	if (!is_structure(place))
		return fail_usage(err, "%.200s has no fields: its type is %s", name,
		                  variable_type_name(&place->declared, &walk->found->arena));
	if (dwarf_hasattr(&place->type, DW_AT_declaration))
		return fail_usage(err, "the file that defines %.200s does not know the fields of its type", name);
	SCOPED(vec) struct members members = {0};
	SCOPED(vec) VEC(const char *) names = {0};
	list_members(walk, place, &members, 0);
	VEC_FOR(member, &members) {
		if (!strcmp(member->name, field)) {
			*place = member->place;
			return true;
		}
		vec_push(&names, member->name);
	}
	fail_unknown(err, "field", field, names.items, names.count);
	return fail_while(err, "in %.200s", name);
}

// An enumeration says how it is stored, or has a type that does.
static uint64_t encoding_of(struct place *place)
{
	struct place stored = *place;
	if (dwarf_tag(&place->type) != DW_TAG_enumeration_type)
		return dwarf_tag(&place->type) == DW_TAG_base_type ? die_number(&place->type, DW_AT_encoding, 0) : 0;
	return die_number(take_type_of(&stored, &place->type) ? &stored.type : &place->type, DW_AT_encoding,
	                  DW_ATE_signed);
}

static bool describe_number(struct place *place, struct variable *variable)
{
	uint64_t size = die_number(&place->type, DW_AT_byte_size, 0), encoding = encoding_of(place);
	const char *name = dwarf_diename(&place->type);
	if (encoding == DW_ATE_float) {
		variable->encoding = VARIABLE_FLOAT;
		variable->size_bytes = size;
		return size == 4 || size == 8 || ((size == 12 || size == 16) && name && !strcmp(name, "long double"));
	}
	bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	variable->encoding = is_signed ? VARIABLE_SIGNED : VARIABLE_UNSIGNED;
	variable->bit_count = place->bit_count ? place->bit_count : 8 * size;
	variable->size_bytes = (variable->first_bit + variable->bit_count + 7) / 8;
	return size && size <= 8 && place->bit_count <= 64 &&
	       (is_signed || encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
	        encoding == DW_ATE_boolean || encoding == DW_ATE_UTF);
}

static void add_numbers(struct walk *walk, struct place *place, int nesting);

// Text is recorded only character by character, by those who ask for that.
static void add_elements(struct walk *walk, struct place *place, int nesting)
{
	uint64_t count, stride;
	size_t name_length = walk->name.count, before = walk->found->all.count;
	const char *type_name = enter_array(place, &count, &stride) ? dwarf_diename(&place->type) : "char";
	if ((type_name && !strcmp(type_name, "char")) || count == UNKNOWN)
		return;
	for (uint64_t index = 0; index < count && !walk->has_too_many && (!index || walk->found->all.count > before);
	     index++) {
		struct place element = *place;
		move_by(&element, index * stride);
		buffer_printf(&walk->name, "[%" PRIu64 "]", index);
		add_numbers(walk, &element, nesting + 1);
		walk->name.count = name_length;
	}
}

// A wrapper around one number, such as std::atomic, is known by its own name.
static void add_fields(struct walk *walk, struct place *place, int nesting)
{
	SCOPED(vec) struct members members = {0};
	list_members(walk, place, &members, 0);
	size_t name_length = walk->name.count;
	VEC_FOR(member, &members) {
		if (members.count > 1)
			buffer_printf(&walk->name, ".%.*s", SHOWN_NAME_BYTES, member->name);
		add_numbers(walk, &member->place, nesting + 1);
		walk->name.count = name_length;
	}
}

static void add_numbers(struct walk *walk, struct place *place, int nesting)
{
	struct variables *found = walk->found;
	struct variable variable = place->variable;
	if (nesting > MOST_NESTING || walk->has_too_many)
		return;
	if (is_structure(place)) {
		add_fields(walk, place, nesting);
	} else if (dwarf_tag(&place->type) == DW_TAG_array_type) {
		add_elements(walk, place, nesting);
	} else if (describe_number(place, &variable)) {
		variable.name = arena_text(&found->arena, walk->name.items, walk->name.count);
		variable.type_name = variable_type_name(&place->declared, &found->arena);
		vec_push(&found->all, variable);
		walk->has_too_many = found->all.count - walk->first > MOST_NUMBERS_IN_VARIABLE;
	}
}

static bool follow(struct walk *walk, struct place *place, const char *path, struct error *err)
{
	for (const char *step = path; *path; step = path) {
		if (!(*path == '[' ? take_index(walk, place, &path, err) : take_field(walk, place, &path, err)))
			return false;
		buffer_add(&walk->name, step, path - step);
	}
	if (dwarf_tag(&place->type) == DW_TAG_reference_type && !follow_pointer(place, buffer_text(&walk->name), err))
		return false;
	const char *type_name = variable_type_name(&place->declared, &walk->found->arena);
	bool was_pointer = is_pointer(place);
	add_numbers(walk, place, 0);
	const char *name = buffer_text(&walk->name);
	if (walk->has_too_many)
		return fail_usage(err, "%.200s holds more than %d numbers: name one, such as %.200s", name,
		                  MOST_NUMBERS_IN_VARIABLE, walk->found->all.items[walk->first].name);
	if (was_pointer)
		return fail_usage(err, "%.200s is a pointer: write %.200s[0] for what it points to", name, name);
	return walk->found->all.count > walk->first ||
	       fail_usage(err, "%.200s holds no number that can be graphed: its type is %s", name, type_name);
}

bool variable_path_follow(const struct variable *start, Dwarf_Die *type, const char *path, struct variables *found,
                          struct error *err)
{
	struct walk walk = {found, .first = found->all.count, .members_left = MOST_MEMBERS};
	struct place place = {*start, *type};
	buffer_add_text(&walk.name, start->name);
	bool is_found = !dwarf_peel_type(type, &place.type) ? follow(&walk, &place, path, err)
	                                                    : fail(err, "the type of %.200s is unknown", start->name);
	if (!is_found)
		found->all.count = walk.first;
	buffer_cleanup(&walk.name);
	return is_found;
}
