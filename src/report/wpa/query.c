#include "report/wpa/query.h"

#include <ctype.h>
#include <math.h>
#include <sqlite3.h>

#include "base/parse.h"

// SQLite takes little more.
enum {
	MOST_DEPTH = 16,
	MOST_TERMS = 400
};

struct parser {
	const struct wpa_table *table;
	const char *at;
	struct buffer *sql;
	unsigned depth, term_count;
	struct error *err;
};

// The SQL for text takes the column and then the value, or is NULL for "ends with". Longer spellings come first.
static const struct relation {
	const char *spelling, *for_numbers, *for_text;
} relations[] = {
        {"~<=", NULL, "instr(lower(%s), lower(%Q)) = 1"},
        {"~>=", NULL, NULL},
        {"~=", NULL, "instr(lower(%s), lower(%Q)) > 0"},
        {"~!", NULL, "instr(lower(%s), lower(%Q)) = 0"},
        {"~<", NULL, "instr(lower(%s), lower(%Q)) = 1"},
        {"~>", NULL, NULL},
        {"<>", "<>", "lower(%s) <> lower(%Q)"},
        {"!=", "<>", "lower(%s) <> lower(%Q)"},
        {"<=", "<=", "lower(%s) <= lower(%Q)"},
        {">=", ">=", "lower(%s) >= lower(%Q)"},
        {"=", "=", "lower(%s) = lower(%Q)"},
        {"<", "<", "lower(%s) < lower(%Q)"},
        {">", ">", "lower(%s) > lower(%Q)"},
        {"*", NULL, "matched(%s, %Q) IS NOT NULL"},
        {"", "=", "instr(lower(%s), lower(%Q)) > 0"},
};

static char peek(struct parser *parser)
{
	while (isspace((unsigned char)*parser->at))
		parser->at++;
	return *parser->at;
}

static bool at_word(struct parser *parser, const char *word)
{
	peek(parser);
	return starts_with_any_case(parser->at, word) && !isalnum((unsigned char)parser->at[strlen(word)]);
}

static bool take_word(struct parser *parser, const char *word)
{
	return at_word(parser, word) && (parser->at += strlen(word));
}

static bool expected(struct parser *parser, const char *what)
{
	return peek(parser) ? fail_usage(parser->err, "expected %s at '%.40s'", what, parser->at)
	                    : fail_usage(parser->err, "expected %s at the end", what);
}

// Without quotes, a value runs up to the next operator or term.
static bool take_value(struct parser *parser, struct buffer *value)
{
	if (peek(parser) == '"') {
		for (parser->at++; *parser->at && (*parser->at != '"' || parser->at[1] == '"'); parser->at++) {
			parser->at += parser->at[1] == '"' &&
			              (*parser->at == '"' ||
			               (*parser->at == '\\' && parser->at[2] && !strchr(" )", parser->at[2])));
			buffer_add_char(value, *parser->at);
		}
		return *parser->at ? ++parser->at != NULL : expected(parser, "a closing quote");
	}
	while (peek(parser) && !strchr("()[", *parser->at) && !at_word(parser, "AND") && !at_word(parser, "OR") &&
	       !at_word(parser, "NOT")) {
		size_t length = strcspn(parser->at, " \t\r\n\v\f)");
		buffer_add(value, " ", value->count > 0);
		buffer_add(value, parser->at, length);
		parser->at += length;
	}
	return value->count || expected(parser, "a value");
}

static bool add_number(struct parser *parser, const struct wpa_column *column, const struct relation *relation,
                       const char *typed)
{
	SCOPED(buffer) struct buffer plain = {0};
	for (const char *at = typed; *at; at++)
		buffer_add(&plain, at, *at != ',' && *at != ' ');
	char *unit;
	double number = strtod(buffer_text(&plain), &unit);
	const char *usual = wpa_column_unit(parser->table, column);
	number *= *unit || usual ? wpa_unit_scale(*unit ? unit : usual) : 1;
	if (unit == plain.items || !isfinite(number) || (*unit && !wpa_unit_scale(unit)))
		return fail_usage(parser->err, "'%.40s' is not a number", typed);
	buffer_printf(parser->sql, "(%s) %s %.0f", column->ours, relation->for_numbers, number);
	return true;
}

static void add_text(struct parser *parser, const struct wpa_column *column, const struct relation *relation,
                     const char *text)
{
	SCOPED(mem)
	char *subject = column->kind == WPA_PROCESS ? mem_printf("%s || ' (' || %s || ')'", column->ours, column->pid)
	                                            : mem_strdup(column->ours);
	char *sql = relation->for_text
	                    ? sqlite3_mprintf(relation->for_text, subject, text)
	                    : sqlite3_mprintf("substr(lower(%s), -length(%Q)) = lower(%Q)", subject, text, text);
	buffer_add_text(parser->sql, mem_checked(sql));
	sqlite3_free(sql);
}

static bool parse_comparison(struct parser *parser)
{
	const char *end = peek(parser) == '[' ? strchr(parser->at, ']') : NULL;
	if (!end)
		return expected(parser, "a [column]");
	if (++parser->term_count > MOST_TERMS)
		return fail_usage(parser->err, "it has over %d terms", MOST_TERMS);
	SCOPED(mem) char *name = mem_printf("%.*s", (int)(end - parser->at - 1), parser->at + 1);
	const struct wpa_column *column = wpa_column_find(parser->table, name);
	if (!column || column->kind == WPA_COUNT || column->kind == WPA_PERCENT)
		return fail_usage(parser->err, "it uses [%.100s]", name);
	parser->at = end + 1;
	if (peek(parser) != ':')
		return expected(parser, "':'");
	parser->at++;
	peek(parser);
	const struct relation *relation = relations;
	while (!starts_with(parser->at, relation->spelling))
		relation++;
	parser->at += strlen(relation->spelling);
	SCOPED(buffer) struct buffer value = {0};
	if (!take_value(parser, &value))
		return false;
	buffer_add_text(parser->sql, "coalesce(");
	if (!relation->for_numbers || !column_type_is_integer(wpa_column_type(parser->table, column)))
		add_text(parser, column, relation, buffer_text(&value));
	else if (!add_number(parser, column, relation, buffer_text(&value)))
		return false;
	buffer_add_text(parser->sql, ", 0)");
	return true;
}

// NOT, AND and OR rank as they do in SQL, so they are only passed on.
static bool parse_terms(struct parser *parser)
{
	for (;;) {
		bool negated = false;
		while (take_word(parser, "NOT"))
			negated = !negated;
		buffer_add_text(parser->sql, negated ? "NOT " : "");
		if (peek(parser) == '(') {
			if (++parser->depth > MOST_DEPTH)
				return fail_usage(parser->err, "it has over %d levels of parentheses", MOST_DEPTH);
			buffer_add_char(parser->sql, *parser->at++);
			if (!parse_terms(parser))
				return false;
			if (peek(parser) != ')')
				return expected(parser, "')'");
			buffer_add_char(parser->sql, *parser->at++);
			parser->depth--;
		} else if (!parse_comparison(parser)) {
			return false;
		}
		if (!peek(parser) || *parser->at == ')')
			return true;
		bool either = take_word(parser, "OR");
		if (!either)
			take_word(parser, "AND");
		buffer_add_text(parser->sql, either ? " OR " : " AND ");
	}
}

bool wpa_query_to_sql(const struct wpa_table *table, const char *query, struct buffer *sql, struct error *err)
{
	struct parser parser = {table, query, sql, .err = err};
	return parse_terms(&parser) && (!peek(&parser) || expected(&parser, "AND or OR"));
}
