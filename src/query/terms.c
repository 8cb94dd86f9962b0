#include "query/terms.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/suggest.h"

static const char *const function_names[] = {"count", "distinct", "sum",  "avg", "min",
                                             "max",   "median",   "peak", "p90", "p99"};
static const struct aggregate functions[] = {
        {AGGREGATE_COUNT},
        {AGGREGATE_DISTINCT},
        {AGGREGATE_SUM},
        {AGGREGATE_AVERAGE},
        {AGGREGATE_MIN},
        {AGGREGATE_MAX},
        {AGGREGATE_PERCENTILE, .parts_per_million = 500000},
        {AGGREGATE_PEAK},
};

struct word {
	char text[LONGEST_TERM_NAME + 1];
};

struct parser {
	const struct table_decl *decl;
	const char *at;
	struct error *err;
};

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

static bool take_char(struct parser *parser, char wanted)
{
	return peek(parser) == wanted && ++parser->at;
}

static size_t word_length(struct parser *parser)
{
	peek(parser);
	return strcspn(parser->at, " \t\n\v\f\r,()*+-:");
}

static bool take_keyword(struct parser *parser, const char *keyword)
{
	size_t length = word_length(parser);
	if (length != strlen(keyword) || strncasecmp(parser->at, keyword, length) != 0)
		return false;
	parser->at += length;
	return true;
}

static bool expected(struct parser *parser, const char *what)
{
	if (!peek(parser))
		return fail_usage(parser->err, "expected %s at the end of the list of columns", what);
	return fail_usage(parser->err, "expected %s at '%.100s'", what, parser->at);
}

static bool take_word(struct parser *parser, const char *what, struct word *word)
{
	size_t length = word_length(parser);
	if (!length)
		return expected(parser, what);
	if (length > LONGEST_TERM_NAME)
		return fail_usage(parser->err, "the name '%.40s...' is over %d bytes long", parser->at,
		                  LONGEST_TERM_NAME);
	*(char *)mempcpy(word->text, parser->at, length) = '\0';
	parser->at += length;
	return true;
}

// A column by itself.
static struct term term_of_column(const struct table_decl *decl, unsigned column)
{
	bool quantity = column_type_is_quantity(decl->columns[column].type);
	struct term term = {.bare = true, .aggregate = {quantity ? AGGREGATE_SUM : AGGREGATE_SHARED, column}};
	snprintf(term.name, sizeof(term.name), "%s", decl->columns[column].name);
	return term;
}

static bool find_function(char *name, struct aggregate *aggregate, struct error *err)
{
	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		if (!strcmp(name, function_names[i])) {
			*aggregate = functions[i];
			return true;
		}
	}
	if (name[0] != 'p' || !isdigit((unsigned char)name[1]) || name[1 + strspn(name + 1, "0123456789.")])
		return fail_unknown(err, "aggregate", name, function_names, COUNT_OF(function_names));
	char *end;
	double percent = strtod(name + 1, &end);
	if (*end || percent > 100)
		return fail_usage(err, "'%s' is not a percentile: write p0 to p100, such as p99.9", name);
	*aggregate = (struct aggregate){AGGREGATE_PERCENTILE, .parts_per_million = lround(percent * 10000)};
	return true;
}

// After the function's name and its opening parenthesis.
static bool parse_call(struct parser *parser, struct word *function, struct term *term)
{
	struct aggregate *aggregate = &term->aggregate;
	if (!find_function(function->text, aggregate, parser->err))
		return false;
	if (aggregate->kind == AGGREGATE_COUNT && (take_char(parser, '*') || peek(parser) == ')')) {
		*term = (struct term){"count", .aggregate = {AGGREGATE_ROWS}};
		return take_char(parser, ')') || expected(parser, "')'");
	}
	if (aggregate->kind == AGGREGATE_COUNT && take_keyword(parser, "distinct")) {
		aggregate->kind = AGGREGATE_DISTINCT;
		*function = (struct word){"distinct"};
	}
	struct word name;
	if (!take_word(parser, "a column", &name) ||
	    !column_decl_find(parser->decl, name.text, &aggregate->column, parser->err))
		return false;
	const struct column_decl *column = &parser->decl->columns[aggregate->column];
	snprintf(term->name, sizeof(term->name), "%.40s(%s)", function->text, column->name);
	if (aggregate->kind != AGGREGATE_COUNT && aggregate->kind != AGGREGATE_DISTINCT &&
	    !column_type_is_integer(column->type) && (column->type != TYPE_REAL || aggregate->kind == AGGREGATE_PEAK))
		return fail_usage(parser->err, "%s needs numbers, and %s has none: try distinct(%s)", term->name,
		                  column->name, column->name);
	if (aggregate->kind == AGGREGATE_PEAK && !parser->decl->span.end && !parser->decl->span.length)
		return fail_usage(parser->err, "the rows of %s do not last, so they have no peak", parser->decl->name);
	return take_char(parser, ')') || expected(parser, "')'");
}

static bool parse_term(struct parser *parser, struct term *term)
{
	*term = (struct term){0};
	struct word word;
	if (!take_word(parser, "a column", &word))
		return false;
	if (take_char(parser, '('))
		return parse_call(parser, &word, term);
	unsigned column;
	if (!strcasecmp(word.text, "count") && !column_decl_has(parser->decl, word.text, &column))
		*term = (struct term){"count", .aggregate = {AGGREGATE_ROWS}};
	else if (column_decl_find(parser->decl, word.text, &column, parser->err))
		*term = term_of_column(parser->decl, column);
	return term->name[0];
}

static bool parse_shown(struct parser *parser, const struct terms *shown, struct terms *terms)
{
	(void)shown;
	if (take_char(parser, '*')) {
		for (unsigned column = 0; column < parser->decl->column_count; column++)
			vec_push(terms, term_of_column(parser->decl, column));
		return true;
	}
	struct term term;
	if (!parse_term(parser, &term))
		return false;
	if (take_keyword(parser, "as")) {
		struct word alias;
		if (!take_word(parser, "a name", &alias))
			return false;
		memcpy(term.name, alias.text, sizeof(term.name));
	}
	vec_push(terms, term);
	return true;
}

static const struct term *take_shown_name(struct parser *parser, const struct terms *shown)
{
	struct parser after = *parser;
	VEC_FOR(term, shown) {
		after.at = parser->at;
		if (take_keyword(&after, term->name) && peek(&after) != '(') {
			*parser = after;
			return term;
		}
	}
	return NULL;
}

bool term_is_amount(const struct table_decl *decl, const struct term *term)
{
	enum column_type type = aggregate_type(decl, &term->aggregate);
	return column_type_is_quantity(type) || type == TYPE_REAL;
}

static bool parse_sorted(struct parser *parser, const struct terms *shown, struct terms *terms)
{
	int direction = take_char(parser, '-') ? -1 : take_char(parser, '+');
	const struct term *named = take_shown_name(parser, shown);
	struct term term;
	if (named)
		term = *named;
	else if (!parse_term(parser, &term))
		return false;
	VEC_FOR(other, shown)
		if (!named && term.bare && other->aggregate.kind && other->aggregate.column == term.aggregate.column)
			term = *other;

	take_char(parser, ':');
	direction = take_keyword(parser, "desc") ? -1 : take_keyword(parser, "asc") ? 1 : direction;
	term.descending = direction ? direction < 0 : term_is_amount(parser->decl, &term);
	vec_push(terms, term);
	return true;
}

static bool parse_list(struct parser *parser, const struct terms *shown, struct terms *terms,
                       bool (*parse_item)(struct parser *parser, const struct terms *shown, struct terms *terms))
{
	while (peek(parser)) {
		if (!parse_item(parser, shown, terms))
			return false;
		if (terms->count > MOST_TERMS)
			return fail_usage(parser->err, "a list can have at most %d columns", MOST_TERMS);
		if (peek(parser) && !take_char(parser, ','))
			return expected(parser, "a comma");
	}
	return true;
}

bool terms_parse(const struct table_decl *decl, const char *text, struct terms *terms, struct error *err)
{
	return !text || parse_list(&(struct parser){decl, text, err}, NULL, terms, parse_shown);
}

bool terms_parse_sort(const struct table_decl *decl, const char *text, const struct terms *shown, struct terms *terms,
                      struct error *err)
{
	return !text || parse_list(&(struct parser){decl, text, err}, shown, terms, parse_sorted);
}

uint64_t terms_columns(const struct terms *terms)
{
	uint64_t columns = 0;
	VEC_FOR(term, terms)
		if (term->aggregate.kind != AGGREGATE_ROWS)
			columns |= column_bit(term->aggregate.column);
	return columns;
}

uint64_t terms_needed_columns(const struct table_decl *decl, const struct terms *terms)
{
	uint64_t columns = terms_columns(terms);
	VEC_FOR(term, terms)
		columns |= term->aggregate.kind == AGGREGATE_PEAK ? span_columns(decl) : 0;
	return columns;
}
