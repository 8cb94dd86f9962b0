// A recursive descent. Depth and the text that is made are limited, as back references can double it at every step.
#include "symbols/pdb/undecorate.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/parse.h"
#include "symbols/pdb/decorations.h"

enum {
	MOST_DEPTH = 200,
	MOST_TEXT_BYTES = 4 << 20,
	RESULT_MOST_BYTES = 32 << 10,
	MOST_REFERENCES = 10
};

// What a digit can stand for. Each template has its own.
struct references {
	const char *names[MOST_REFERENCES], *types[MOST_REFERENCES];
	unsigned name_count, type_count;
};

struct parser {
	const char *at; // "" once it has failed
	bool failed;
	unsigned depth;
	size_t text_bytes;
	struct arena arena;
	struct references references;
};

// C declares inside out: a pointer to this type goes between the two parts.
struct type {
	const char *left, *right;
	const char *convention; // of a function
};

static const char *give_up(struct parser *parser)
{
	parser->failed = true;
	parser->at = "";
	return "";
}

static bool accept(struct parser *parser, const char *prefix)
{
	size_t length = strlen(prefix);
	if (strncmp(parser->at, prefix, length) != 0)
		return false;
	parser->at += length;
	return true;
}

static char next(struct parser *parser)
{
	return *(*parser->at ? parser->at++ : give_up(parser));
}

static bool next_is(const struct parser *parser, const char *letters)
{
	return *parser->at && strchr(letters, *parser->at);
}

static const char *by_letter(struct parser *parser, const char *const table[26])
{
	unsigned index = next(parser) - 'A';
	return index < 26 && table[index] ? table[index] : give_up(parser);
}

PRINTF_LIKE(2) static const char *text(struct parser *parser, const char *format, ...)
{
	if (parser->failed)
		return "";
	va_list arguments;
	va_start(arguments, format);
	SCOPED(mem) char *made = NULL;
	int length = vasprintf(&made, format, arguments);
	va_end(arguments);
	mem_checked(length < 0 ? NULL : made);
	parser->text_bytes += length;
	return parser->text_bytes > MOST_TEXT_BYTES ? give_up(parser) : arena_text(&parser->arena, made, length);
}

static bool descend(struct parser *parser)
{
	if (++parser->depth > MOST_DEPTH)
		give_up(parser);
	return !parser->failed;
}

// A digit for 1 to 10, or hex in the letters A to P.
static uint64_t read_unsigned(struct parser *parser)
{
	if (isdigit((unsigned char)*parser->at))
		return next(parser) - '0' + 1;
	uint64_t value = 0;
	while (*parser->at >= 'A' && *parser->at <= 'P')
		value = value << 4 | (next(parser) - 'A');
	if (!accept(parser, "@"))
		give_up(parser);
	return value;
}

static const char *read_number(struct parser *parser)
{
	const char *sign = accept(parser, "?") ? "-" : "";
	return text(parser, "%s%" PRIu64, sign, read_unsigned(parser));
}

static const char *remember(struct parser *parser, const char *name)
{
	struct references *known = &parser->references;
	for (unsigned i = 0; i < known->name_count; i++)
		if (!strcmp(known->names[i], name))
			return name;
	if (known->name_count < MOST_REFERENCES)
		known->names[known->name_count++] = name;
	return name;
}

static const char *read_word(struct parser *parser)
{
	const char *start = parser->at, *end = strchr(start, '@');
	if (!end || end == start)
		return give_up(parser);
	parser->at = end + 1;
	return text(parser, "%.*s", (int)(end - start), start);
}

static const char *read_reference(struct parser *parser, const char *const *known, unsigned count)
{
	unsigned index = next(parser) - '0';
	return index < count ? known[index] : give_up(parser);
}

static struct type read_type(struct parser *parser);
static const char *read_symbol(struct parser *parser, bool is_nested);
static const char *read_qualified(struct parser *parser);

static const char *spell(struct parser *parser, struct type type)
{
	if (type.convention)
		return text(parser, "%s %s%s", type.left, type.convention, type.right);
	return *type.right ? text(parser, "%s%s", type.left, type.right) : type.left;
}

static const char *listed(struct parser *parser, const char *list, const char *item)
{
	return *list && *item ? text(parser, "%s,%s", list, item) : *item ? item : list;
}

// A pointer to a member: a function, or none, and offsets.
static const char *read_member_value(struct parser *parser, bool has_function, int offsets)
{
	const char *list = has_function && accept(parser, "?") ? read_symbol(parser, true) : "";
	while (offsets--)
		list = listed(parser, list, read_number(parser));
	return text(parser, "{%s}", list);
}

static const char *read_template_argument(struct parser *parser)
{
	if (accept(parser, "$S") || accept(parser, "$$V") || accept(parser, "$$$V") || accept(parser, "$$Z"))
		return ""; // an empty pack
	if (accept(parser, "$$Y"))
		return read_qualified(parser);
	if (accept(parser, "$M")) // the type of an `auto` value
		read_type(parser);
	else if (starts_with(parser->at, "$$") || !accept(parser, "$"))
		return spell(parser, read_type(parser));
	char kind = next(parser);
	if (kind == '0')
		return read_number(parser);
	if ((kind == '1' || kind == 'E') && accept(parser, "?"))
		return text(parser, "%s%s", kind == '1' ? "&" : "", read_symbol(parser, true));
	if (kind >= 'F' && kind <= 'J')
		return read_member_value(parser, kind >= 'H', kind >= 'H' ? kind - 'G' : kind - 'D');
	return give_up(parser);
}

// The innermost part of a name. Some kinds are spelled from what follows them.
struct leaf {
	enum {
		LEAF_PLAIN,
		LEAF_CONSTRUCTOR,
		LEAF_DESTRUCTOR,
		LEAF_CONVERSION,
		LEAF_INITIALIZER
	} kind;
	const char *name, *arguments;
};

static struct leaf read_operator(struct parser *parser)
{
	if (accept(parser, "__K"))
		return (struct leaf){LEAF_PLAIN, text(parser, "operator \"\"%s", read_word(parser)), ""};
	bool is_last = accept(parser, "__"), is_more = !is_last && accept(parser, "_");
	char code = next(parser);
	unsigned index = is_last || isupper((unsigned char)code) ? code - 'A' + (is_last ? 0 : 10)
	                 : isdigit((unsigned char)code)          ? code - '0'
	                                                         : -1;
	if (!is_last && !is_more && index < 2)
		return (struct leaf){index ? LEAF_DESTRUCTOR : LEAF_CONSTRUCTOR, index ? "~" : "", ""};
	const char *const *table = is_last ? last_operators : is_more ? more_operators : operators;
	const char *name = index < (is_last ? COUNT_OF(last_operators) : COUNT_OF(operators)) ? table[index] : NULL;
	struct leaf leaf = {LEAF_PLAIN, name ? name : give_up(parser), ""};
	if (table == operators && code == 'B')
		leaf.kind = LEAF_CONVERSION;
	if (is_last && (code == 'E' || code == 'F'))
		leaf.kind = LEAF_INITIALIZER;
	return leaf;
}

static struct leaf read_leaf(struct parser *parser);

static struct leaf read_template(struct parser *parser)
{
	struct references outer = EXCHANGE(parser->references, (struct references){0});
	struct leaf leaf = descend(parser) ? read_leaf(parser) : (struct leaf){LEAF_PLAIN, ""};
	const char *list = "";
	while (!parser->failed && !accept(parser, "@"))
		list = listed(parser, list, read_template_argument(parser));
	leaf.arguments = text(parser, "<%s%s>", list, *list && list[strlen(list) - 1] == '>' ? " " : "");
	parser->references = outer;
	parser->depth--;
	return leaf;
}

static struct leaf read_leaf(struct parser *parser)
{
	const struct references *known = &parser->references;
	if (accept(parser, "?$"))
		return read_template(parser);
	if (accept(parser, "?"))
		return read_operator(parser);
	if (isdigit((unsigned char)*parser->at))
		return (struct leaf){LEAF_PLAIN, read_reference(parser, known->names, known->name_count), ""};
	return (struct leaf){LEAF_PLAIN, remember(parser, read_word(parser)), ""};
}

// "?1??main@@YAHXZ": the second block of a function.
static bool is_local_scope(const char *at)
{
	size_t letters = strspn(at, "ABCDEFGHIJKLMNOP");
	return isdigit((unsigned char)*at) ? at[1] == '?' : at[letters] == '@' && at[letters + 1] == '?' && *at != 'A';
}

static const char *read_scope(struct parser *parser)
{
	static const char anonymous[] = "?A";
	const char *name;
	if (starts_with(parser->at, anonymous)) {
		name = remember(parser, read_word(parser));
	} else if (*parser->at == '?' && is_local_scope(parser->at + 1)) {
		parser->at++;
		uint64_t block = read_unsigned(parser);
		const char *function = accept(parser, "??") ? read_symbol(parser, true) : give_up(parser);
		return text(parser, "`%s'::`%" PRIu64 "'", function, block);
	} else {
		struct leaf leaf = read_leaf(parser);
		name = *leaf.arguments ? remember(parser, text(parser, "%s%s", leaf.name, leaf.arguments)) : leaf.name;
	}
	return !starts_with(name, anonymous) ? name : "`anonymous namespace'";
}

// Scopes come innermost first. Returns them as a prefix.
static const char *read_scopes(struct parser *parser, const char **innermost_out)
{
	const char *prefix = "";
	*innermost_out = NULL;
	while (!parser->failed && !accept(parser, "@")) {
		const char *scope = read_scope(parser);
		*innermost_out = *innermost_out ? *innermost_out : scope;
		prefix = text(parser, "%s::%s", scope, prefix);
	}
	return prefix;
}

static const char *read_qualified(struct parser *parser)
{
	const char *name = read_scope(parser), *unused;
	return text(parser, "%s%s", read_scopes(parser, &unused), name);
}

// __ptr64, __unaligned and __restrict are left out.
static void skip_pointer_marks(struct parser *parser)
{
	while (next_is(parser, "EFI"))
		parser->at++;
}

static const char *read_parameters(struct parser *parser)
{
	if (accept(parser, "X"))
		return "void";
	struct references *known = &parser->references;
	const char *list = "";
	while (!parser->failed && !accept(parser, "@")) {
		if (accept(parser, "Z"))
			return listed(parser, list, "...");
		const char *start = parser->at;
		const char *type = isdigit((unsigned char)*start)
		                           ? read_reference(parser, known->types, known->type_count)
		                           : spell(parser, read_type(parser));
		if (!parser->failed && parser->at - start > 1 && known->type_count < MOST_REFERENCES)
			known->types[known->type_count++] = type;
		list = listed(parser, list, type);
	}
	return list;
}

// `result_out` may be NULL.
static struct type read_function(struct parser *parser, bool has_this, const char **result_out)
{
	const char *this_qualifiers = "";
	if (has_this) {
		skip_pointer_marks(parser);
		const char *reference = accept(parser, "G") ? " &" : accept(parser, "H") ? " &&" : "";
		this_qualifiers = text(parser, "%s%s", by_letter(parser, qualifiers), reference);
	}
	const char *convention = by_letter(parser, conventions);
	struct type result = accept(parser, "@") ? (struct type){"", ""} : read_type(parser);
	if (result_out)
		*result_out = spell(parser, result);
	const char *parameters = read_parameters(parser), *exceptions = accept(parser, "_E") ? " noexcept" : "";
	if (!*exceptions && !accept(parser, "Z"))
		give_up(parser);
	return (struct type){result.left,
	                     text(parser, "(%s)%s%s%s", parameters, this_qualifiers, exceptions, result.right),
	                     convention};
}

static struct type read_qualified_type(struct parser *parser, const char **class_out)
{
	bool is_member = next_is(parser, "QRST");
	const char *qualifier = by_letter(parser, qualifiers);
	*class_out = is_member ? read_qualified(parser) : "";
	bool is_repeated = next_is(parser, "QRS"); // a pointer has its own qualifiers in its letter too
	struct type type = read_type(parser);
	if (*qualifier && !is_repeated)
		type.left = text(parser, "%s%s", type.left, qualifier);
	return type;
}

static struct type read_pointer(struct parser *parser, const char *sign)
{
	const char *class = "";
	struct type target;
	if (accept(parser, "6")) {
		target = read_function(parser, false, NULL);
	} else if (accept(parser, "8")) {
		class = read_qualified(parser);
		target = read_function(parser, true, NULL);
	} else {
		skip_pointer_marks(parser);
		if (accept(parser, "$A")) // a handle of C++/CX or C++/CLI
			sign = "^";
		target = read_qualified_type(parser, &class);
	}
	bool needs_brackets = *target.right == '(' || *target.right == '[';
	const char *left = text(parser, "%s %s%s%s%s%s%s", target.left, needs_brackets ? "(" : "",
	                        target.convention ? target.convention : "", target.convention && *class ? " " : "",
	                        class, *class ? "::" : "", sign);
	return (struct type){left, needs_brackets ? text(parser, ")%s", target.right) : target.right};
}

static struct type read_array(struct parser *parser)
{
	const char *bounds = "";
	for (uint64_t rank = read_unsigned(parser); rank && !parser->failed; rank--) {
		uint64_t length = read_unsigned(parser);
		bounds = length ? text(parser, "%s[%" PRIu64 "]", bounds, length) : text(parser, "%s[]", bounds);
	}
	struct type element = read_type(parser);
	return (struct type){element.left, text(parser, "%s%s", bounds, element.right)};
}

static struct type read_type_body(struct parser *parser)
{
	static const char *const pointers[] = {"*", "* const", "* volatile", "* const volatile"};
	const char *unused;
	if (*parser->at == '?' && (parser->at[1] == '<' || isdigit((unsigned char)parser->at[1]))) {
		parser->at++; // a result that is deduced, such as "<auto>"
		return (struct type){read_qualified(parser), ""};
	}
	if (accept(parser, "?") || accept(parser, "$$C"))
		return read_qualified_type(parser, &unused);
	if (accept(parser, "T") || accept(parser, "U") || accept(parser, "V") || accept(parser, "W4"))
		return (struct type){read_qualified(parser), ""};
	if (next_is(parser, "PQRS"))
		return read_pointer(parser, pointers[next(parser) - 'P']);
	if (accept(parser, "A") || accept(parser, "B"))
		return read_pointer(parser, "&");
	if (accept(parser, "$$Q") || accept(parser, "$$R"))
		return read_pointer(parser, "&&");
	if (accept(parser, "Y") || accept(parser, "$$BY"))
		return read_array(parser);
	if (accept(parser, "$$A6"))
		return read_function(parser, false, NULL);
	if (accept(parser, "$$A8@@"))
		return read_function(parser, true, NULL);
	if (accept(parser, "$$T"))
		return (struct type){"std::nullptr_t", ""};
	return (struct type){by_letter(parser, accept(parser, "_") ? extended_types : basic_types), ""};
}

static struct type read_type(struct parser *parser)
{
	struct type type = descend(parser) ? read_type_body(parser) : (struct type){"", ""};
	parser->depth--;
	return type;
}

static void read_variable(struct parser *parser)
{
	read_type(parser);
	skip_pointer_marks(parser);
	bool is_member = next_is(parser, "QRST");
	by_letter(parser, qualifiers);
	if (is_member)
		read_qualified(parser);
}

// Steps over what follows a name: the kind of thing, and its type. Returns a function's result.
static const char *read_signature(struct parser *parser)
{
	const char *result = "";
	accept(parser, "$$J0");     // extern "C"
	if (accept(parser, "$B")) { // a thunk that calls through the table of virtual functions
		read_number(parser);
		next(parser);
		return by_letter(parser, conventions);
	}
	char kind = next(parser);
	int adjustments = 0;
	bool has_this = true;
	if (kind == '$') {
		adjustments = accept(parser, "R") ? 4 : 2;
		next(parser);
	} else if (isupper((unsigned char)kind)) {
		// Three levels of access, each with pairs for plain, static, virtual and adjusting; then free
		// functions.
		int pair = (kind - 'A') % 8 / 2;
		has_this = kind < 'Y' && pair != 1;
		adjustments = kind < 'Y' && pair == 3;
	} else {
		if (kind >= '0' && kind <= '4')
			read_variable(parser);
		else if (kind != '9')
			give_up(parser);
		return result;
	}
	while (adjustments--)
		read_number(parser);
	read_function(parser, has_this, &result);
	return result;
}

static const char *read_initialized(struct parser *parser)
{
	if (starts_with(parser->at, "?$") || !accept(parser, "?"))
		return read_qualified(parser);
	const char *member = read_symbol(parser, true);
	return accept(parser, "@@") ? member : give_up(parser);
}

// The outermost symbol's signature is not needed for its name, so one that is cut or unknown does no harm.
static const char *read_symbol(struct parser *parser, bool is_nested)
{
	if (!descend(parser))
		return "";
	struct leaf leaf = read_leaf(parser);
	const char *class = NULL, *name;
	if (leaf.kind == LEAF_INITIALIZER) {
		name = text(parser, "%s%s''", leaf.name, read_initialized(parser));
	} else {
		const char *scopes = read_scopes(parser, &class);
		bool is_named_by_class = leaf.kind == LEAF_CONSTRUCTOR || leaf.kind == LEAF_DESTRUCTOR;
		if (is_named_by_class && !class)
			return give_up(parser);
		name = text(parser, "%s%s%s%s", scopes, leaf.name, is_named_by_class ? class : "", leaf.arguments);
	}
	if (leaf.kind == LEAF_CONVERSION)
		name = text(parser, "%s %s", name, read_signature(parser));
	else if (is_nested)
		read_signature(parser);
	parser->depth--;
	return name;
}

bool undecorate(const char *symbol, struct buffer *out)
{
	struct parser parser = {symbol};
	// "??@" starts the hash that stands for a very long name.
	const char *name = !accept(&parser, "??@") && accept(&parser, "?") ? read_symbol(&parser, false) : "";
	bool done = !parser.failed && *name && strlen(name) <= RESULT_MOST_BYTES;
	if (done)
		buffer_add_text(out, name);
	arena_cleanup(&parser.arena);
	return done;
}
