#include "report/cell.h"

#include <inttypes.h>
#include <math.h>

#include "base/decimal.h"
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

// As few digits as read back to the same number.
static void add_real(struct buffer *out, double real)
{
	size_t start = out->count;
	for (int digits = 15; digits <= 17; digits++) {
		out->count = start;
		buffer_printf(out, "%.*g", digits, real);
		if (strtod(buffer_text(out) + start, NULL) == real)
			break;
	}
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
		add_real(out, value.real);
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
	idmap_cleanup(&cache->id_by_path);
	*cache = (struct cell_cache){0};
}

void cell_add_cached(struct buffer *out, struct cell_cache *cache, const struct model *model, struct value value,
                     enum syntax syntax)
{
	if (value.kind != VALUE_STACK) {
		cell_add_exact(out, model, value, syntax);
		return;
	}
	if (!cache->ends.count || cache->texts.count > CACHE_BYTES) {
		cell_cache_cleanup(cache);
		vec_push(&cache->ends, 0);
	}
	uint32_t *id = idmap_slot(&cache->id_by_path, value.integer);
	if (!*id) {
		cell_add_exact(&cache->texts, model, value, syntax);
		*id = cache->ends.count;
		vec_push(&cache->ends, cache->texts.count);
	}
	size_t start = cache->ends.items[*id - 1];
	buffer_add(out, buffer_text(&cache->texts) + start, cache->ends.items[*id] - start);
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
