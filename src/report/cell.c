#include "report/cell.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/decimal.h"
#include "base/parse.h"
#include "base/real.h"
#include "base/units.h"
#include "model/stacks.h"

enum {
	CACHE_BYTES = 16 << 20
};

static void add_integer(struct buffer *out, int64_t integer)
{
	if (integer < 0)
		buffer_add_char(out, '-');
	vec_reserve(out, DECIMAL_MOST_BYTES);
	char *end = put_decimal(out->items + out->count, integer < 0 ? -(uint64_t)integer : (uint64_t)integer);
	out->count = end - out->items;
}

void cell_add_exact(struct buffer *out, const struct model *model, struct value value, enum syntax syntax)
{
	SCOPED(buffer) struct buffer stack = {0};
	if (value.kind == VALUE_REAL && !isfinite(value.real) && syntax == SYNTAX_JSON)
		value.kind = VALUE_NULL;
	switch (value.kind) {
	case VALUE_NULL:
		buffer_add_text(out, syntax == SYNTAX_JSON ? "null" : "");
		break;
	case VALUE_INTEGER:
		add_integer(out, value.integer);
		break;
	case VALUE_REAL:
		real_add_text(out, value.real, false);
		break;
	case VALUE_TEXT:
		text_add_value(out, (struct string){value.text, value.length}, syntax);
		break;
	case VALUE_ADDRESS:
		buffer_printf(out, syntax == SYNTAX_JSON ? "\"0x%" PRIx64 "\"" : "0x%" PRIx64, value.integer);
		break;
	case VALUE_STACK:
		path_format(model, value.integer, &stack);
		text_add_value(out, string_in(&stack), syntax);
		break;
	}
}

void cell_cache_cleanup(struct cell_cache *cache)
{
	buffer_cleanup(&cache->texts);
	vec_free(&cache->ends);
	idmap_cleanup(&cache->id_by_key);
	*cache = (struct cell_cache){0};
}

struct string cell_cache_get(struct cell_cache *cache, uint64_t key,
                             void (*make)(const void *context, uint64_t key, struct buffer *out), const void *context)
{
	uint32_t id = idmap_get(&cache->id_by_key, key);
	if (!id) {
		if (!cache->ends.count || cache->texts.count > CACHE_BYTES) {
			cell_cache_cleanup(cache);
			vec_push(&cache->ends, 0);
		}
		make(context, key, &cache->texts);
		vec_reserve(&cache->texts, CELL_CACHE_SPARE_BYTES);
		id = *idmap_slot(&cache->id_by_key, key) = cache->ends.count;
		vec_push(&cache->ends, cache->texts.count);
	}
	size_t start = cache->ends.items[id - 1];
	return (struct string){cache->texts.items + start, cache->ends.items[id] - start};
}

struct spelling {
	const struct model *model;
	enum syntax syntax;
};

static void spell_path(const void *context, uint64_t path, struct buffer *out)
{
	const struct spelling *spelling = context;
	cell_add_exact(out, spelling->model, (struct value){VALUE_STACK, .integer = (int64_t)path}, spelling->syntax);
}

void cell_add_cached(struct buffer *out, struct cell_cache *cache, const struct model *model, struct value value,
                     enum syntax syntax)
{
	if (value.kind != VALUE_STACK) {
		cell_add_exact(out, model, value, syntax);
		return;
	}
	struct string text = cell_cache_get(cache, value.integer, spell_path, &(struct spelling){model, syntax});
	buffer_add(out, text.text, text.length);
}

void cell_add_attribute_name(struct buffer *out, struct string column)
{
	size_t start = out->count;
	// Names that start with "xml" mean something to a reader.
	if (!column.length || !isalpha((unsigned char)*column.text) || starts_with_any_case(column.text, "xml"))
		buffer_add_char(out, '_');
	for (size_t i = 0; i < column.length; i++) {
		if (isalnum((unsigned char)column.text[i]))
			buffer_add_char(out, column.text[i]);
		else if (out->items[out->count - 1] != '_')
			buffer_add_char(out, '_');
	}
	out->count -= out->count > start + 1 && out->items[out->count - 1] == '_';
}

// False if the type has no unit.
static bool add_quantity(struct buffer *out, struct value value, enum column_type type)
{
	double real = value.kind == VALUE_REAL ? value.real : (double)value.integer;
	if (!(fabs(real) < 0x1p62))
		return false;
	int64_t integer = value.kind == VALUE_REAL ? llround(real) : value.integer;
	if (type == TYPE_PERCENT)
		buffer_printf(out, "%.1f%%", real);
	else if (type == TYPE_TIME)
		buffer_printf(out, "%.6f s", real / NS_PER_S);
	else if (type == TYPE_DURATION)
		buffer_add_text(out, integer ? format_duration(integer).text : "0");
	else if (type == TYPE_BYTES)
		buffer_add_text(out, format_size(integer).text);
	else if (type == TYPE_COUNT && value.kind == VALUE_INTEGER)
		buffer_add_text(out, format_count(integer).text);
	else if (value.kind == VALUE_REAL)
		buffer_printf(out, fabs(real) < 1e6 ? "%.6g" : "%.0f", real);
	else
		return false;
	return true;
}

void cell_add_readable(struct buffer *out, const struct model *model, struct value value, enum column_type type)
{
	bool is_number = value.kind == VALUE_INTEGER || value.kind == VALUE_REAL;
	if (value.kind == VALUE_NULL)
		buffer_add_char(out, '-');
	else if (!is_number || !add_quantity(out, value, type))
		cell_add_exact(out, model, value, SYNTAX_TERMINAL);
}

struct value cell_percent(int64_t part, int64_t whole)
{
	return whole > 0 ? value_real(round(1e6 * (double)part / (double)whole) / 1e4) : (struct value){0};
}
