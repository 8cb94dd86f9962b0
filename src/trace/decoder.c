// Turns a chunk's columns back into values and events.
#include <inttypes.h>

#include "trace/column.h"
#include "trace/format.h"
#include "trace/reader.h"
#include "trace/schema.h"
#include "trace/stencil.h"

struct trace_decoder {
	struct column_decoder column;
	struct buffer rows;
	struct arena text;
	uint64_t lengths[CHUNK_MOST_ROWS];
	struct string values[CHUNK_MOST_ROWS]; // the widest kind
};

struct trace_decoder *trace_decoder_create(void)
{
	// Not zeroed, so that the pages which a small trace never needs are never touched.
	struct trace_decoder *decoder = mem_alloc(sizeof(*decoder));
	decoder->column.zstd = mem_checked(ZSTD_createDCtx());
	decoder->rows = (struct buffer){0};
	decoder->text = (struct arena){0};
	return decoder;
}

void trace_decoder_free(struct trace_decoder *decoder)
{
	ZSTD_freeDCtx(decoder->column.zstd);
	buffer_cleanup(&decoder->rows);
	arena_cleanup(&decoder->text);
	free(decoder);
}

// `lengths` and the texts are those of the file, in which the columns of the stencils' numbers come next.
static bool fill_stencils(struct trace_decoder *decoder, struct cursor *in, size_t count, struct string *strings)
{
	size_t counts[STENCIL_MOST_NUMBERS] = {0}, total = 0;
	for (size_t i = 0; i < count; i++)
		for (unsigned left = stencil_number_count(strings[i].text, decoder->lengths[i]); left--; total++)
			counts[left]++;
	if (!total)
		return true;
	SCOPED(mem) uint64_t *all = mem_alloc(total * sizeof(*all));
	uint64_t *next[STENCIL_MOST_NUMBERS] = {0}, numbers[STENCIL_MOST_NUMBERS];
	for (size_t place = 0; place < STENCIL_MOST_NUMBERS && counts[place]; place++) {
		next[place] = place ? next[place - 1] + counts[place - 1] : all;
		if (!column_decode(&decoder->column, in, sizeof(uint64_t), counts[place], next[place]))
			return false;
	}
	SCOPED(buffer) struct buffer filled = {0};
	for (size_t i = 0; i < count; i++) {
		unsigned number_count = stencil_number_count(strings[i].text, decoder->lengths[i]);
		if (!number_count)
			continue;
		for (unsigned place = 0; place < number_count; place++)
			numbers[place] = *next[place]++;
		const char *text = strings[i].text + STENCIL_HEAD_BYTES;
		filled.count = 0;
		stencil_fill((struct string){text, strlen(text)}, numbers, number_count, &filled);
		strings[i] = (struct string){arena_text(&decoder->text, filled.items, filled.count), filled.count};
	}
	return true;
}

static bool decode_lengths(struct trace_decoder *decoder, struct cursor *in, size_t count, uint64_t *total_out)
{
	if (!column_decode(&decoder->column, in, sizeof(uint64_t), count, decoder->lengths))
		return false;
	*total_out = 0;
	for (size_t i = 0; i < count; i++)
		*total_out += MIN(decoder->lengths[i], CHUNK_MOST_TEXT_BYTES + 1);
	return *total_out <= CHUNK_MOST_TEXT_BYTES;
}

static bool decode_text(struct trace_decoder *decoder, struct cursor *in, size_t count, struct string *strings)
{
	uint64_t total;
	if (!decode_lengths(decoder, in, count, &total))
		return false;
	// The bytes land at the end, and move forward one string at a time to make room for terminators.
	char *to = arena_alloc(&decoder->text, total + count);
	const char *from = to + count;
	if (!block_decode(&decoder->column, in, total, to + count))
		return false;
	for (size_t i = 0; i < count; i++) {
		size_t length = decoder->lengths[i];
		memmove(to, from, length);
		to[length] = '\0';
		strings[i] = (struct string){to, strlen(to)};
		to += length + 1;
		from += length;
	}
	return fill_stencils(decoder, in, count, strings);
}

static struct cursor column_of(const struct trace_chunk *chunk, size_t index)
{
	struct cursor payload = cursor_over(chunk->payload, chunk->payload_bytes);
	for (int skipped = 0; skipped < chunk->stored->columns[index]; skipped++)
		cursor_take(&payload, cursor_uleb(&payload));
	return cursor_split(&payload, cursor_uleb(&payload));
}

uint64_t trace_decode_text_bytes(struct trace_decoder *decoder, const struct trace_chunk *chunk)
{
	uint64_t text_bytes = 0, total;
	for (size_t i = 0; i < chunk->type->field_count; i++) {
		if (chunk->type->fields[i].kind != KIND_TEXT || chunk->stored->columns[i] < 0)
			continue;
		struct cursor in = column_of(chunk, i);
		text_bytes += decode_lengths(decoder, &in, chunk->row_count, &total) ? total : 0;
	}
	return text_bytes;
}

static bool decode_field(struct trace_decoder *decoder, const struct trace_chunk *chunk, size_t index, void *values,
                         struct error *err)
{
	const struct event_field *field = &chunk->type->fields[index];
	if (chunk->stored->columns[index] < 0) {
		field_set_unknown(field->kind, chunk->row_count, values);
		return true;
	}
	struct cursor in = column_of(chunk, index);
	if (field->kind == KIND_TEXT
	            ? decode_text(decoder, &in, chunk->row_count, values)
	            : column_decode(&decoder->column, &in, field_kinds[field->kind].size, chunk->row_count, values))
		return true;
	return fail(err, "the %s chunk at byte %" PRIu64 " is corrupt in its field %s", chunk->type->name,
	            chunk->offset, field->name);
}

bool trace_decode_field(struct trace_decoder *decoder, const struct trace_chunk *chunk, size_t field_offset,
                        void *values_out, struct error *err)
{
	arena_cleanup(&decoder->text);
	for (size_t i = 0; i < chunk->type->field_count; i++)
		if (chunk->type->fields[i].offset == field_offset)
			return decode_field(decoder, chunk, i, values_out, err);
	return fail(err, "%s events have no field at offset %zu", chunk->type->name, field_offset);
}

static inline void scatter(char *rows, size_t stride, const char *values, size_t width, size_t count)
{
	for (size_t i = 0; i < count; i++)
		memcpy(rows + i * stride, values + i * width, width);
}

bool trace_decode_rows(struct trace_decoder *decoder, const struct trace_chunk *chunk, const void **rows_out,
                       struct error *err)
{
	const struct event_type *type = chunk->type;
	arena_cleanup(&decoder->text);
	vec_reserve(&decoder->rows, (size_t)chunk->row_count * type->size);
	for (size_t i = 0; i < type->field_count; i++) {
		if (!decode_field(decoder, chunk, i, decoder->values, err))
			return false;
		char *rows = decoder->rows.items + type->fields[i].offset;
		// A constant width turns each copy into one move.
		switch (field_kinds[type->fields[i].kind].size) {
#define SCATTER_CASE(width) \
	case width: \
		scatter(rows, type->size, (const char *)decoder->values, width, chunk->row_count); \
		break;
			SCATTER_CASE(1)
			SCATTER_CASE(2)
			SCATTER_CASE(4)
			SCATTER_CASE(8)
			SCATTER_CASE(sizeof(struct string))
		}
	}
	*rows_out = decoder->rows.items;
	return true;
}

bool trace_each(const struct trace *trace, enum event_id id,
                bool (*visit)(void *context, const void *event, struct error *err), void *context, struct error *err)
{
	if (!trace->row_counts[id])
		return true;
	SCOPED(trace_decoder) struct trace_decoder *decoder = trace_decoder_create();
	VEC_FOR(chunk, &trace->chunks) {
		const void *rows;
		if (chunk->type != &event_types[id])
			continue;
		if (!trace_decode_rows(decoder, chunk, &rows, err))
			return false;
		for (size_t i = 0; i < chunk->row_count; i++)
			if (!visit(context, (const char *)rows + i * chunk->type->size, err))
				return false;
	}
	return true;
}
