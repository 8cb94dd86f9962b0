#include "trace/batch.h"

#include "trace/schema.h"

enum {
	MOST_SPARE_TEXT_BYTES = 1 << 20, // that a batch keeps room for
	SHORT_TEXT_BYTES = 48            // is copied whole, whatever its length, which saves a call
};

struct batch_encoder {
	struct column_encoder columns;
	struct buffer column, text;
	uint64_t values[CHUNK_MOST_ROWS];
	uint64_t
	        *numbers[STENCIL_MOST_NUMBERS]; // of stencils: all the first ones, the second ones... NULL until needed
};

struct batch_encoder *batch_encoder_create(void)
{
	struct batch_encoder *encoder = mem_zalloc(sizeof(*encoder));
	encoder->columns.zstd = mem_checked(ZSTD_createCCtx());
	return encoder;
}

void batch_encoder_free(struct batch_encoder *encoder)
{
	ZSTD_freeCCtx(encoder->columns.zstd);
	buffer_cleanup(&encoder->columns.packed);
	buffer_cleanup(&encoder->column);
	buffer_cleanup(&encoder->text);
	for (size_t n = 0; n < STENCIL_MOST_NUMBERS; n++)
		free(encoder->numbers[n]);
	free(encoder);
}

void batch_free(struct batch *batch)
{
	for (struct batch_part *part = batch->parts; part < batch->parts + EVENT_COUNT; part++) {
		buffer_cleanup(&part->rows);
		vec_free(&part->order);
		vec_free(&part->times_ns);
		vec_free(&part->numbers);
	}
	buffer_cleanup(&batch->text);
	free(batch);
}

void batch_part_list_rows(struct batch_part *part, size_t row_bytes)
{
	for (; part->times_ns.count < part->count; part->listed_rows++) {
		const int64_t *time_ns = (const void *)(part->rows.items + part->listed_rows * row_bytes);
		vec_push(&part->times_ns, *time_ns);
		vec_push(&part->order, (struct appearance){part->listed_rows});
	}
}

static size_t begin_chunk(struct buffer *out)
{
	buffer_add(out, &(struct chunk_header){0}, sizeof(struct chunk_header));
	return out->count;
}

static void end_chunk(struct buffer *out, size_t payload_start, struct chunk_header header)
{
	memcpy(header.marker, CHUNK_MARKER, sizeof(header.marker));
	header.payload_bytes = out->count - payload_start;
	header.payload_checksum = XXH3_64bits(out->items + payload_start, header.payload_bytes);
	header.header_checksum = chunk_header_checksum(&header);
	memcpy(out->items + payload_start - sizeof(header), &header, sizeof(header));
}

void batch_add_schema_chunk(struct buffer *out, uint16_t type)
{
	size_t start = begin_chunk(out);
	schema_encode(out);
	end_chunk(out, start, (struct chunk_header){.type = type});
}

static void encode_values(struct batch_encoder *encoder, const void *first, size_t width, size_t stride, size_t count)
{
	column_encode(&encoder->columns, first, width, stride, count, &encoder->column);
}

// A TEXT, less the numbers that follow it if it is a stencil.
struct split_text {
	const char *text;
	size_t length, number_count;
};

static inline struct split_text split(const char *texts, const struct kept_text *kept)
{
	const char *text = texts + kept->offset;
	size_t count = stencil_number_count(text, kept->length);
	if (count && kept->length < STENCIL_HEAD_BYTES + count * sizeof(uint64_t))
		return (struct split_text){text};
	return (struct split_text){text, kept->length - count * sizeof(uint64_t), count};
}

// Without repeats, each row appears once.
static inline size_t appearance_count(const struct batch_part *part)
{
	return part->order.count ? part->order.count : part->count;
}

static inline struct appearance appearance_at(const struct batch_part *part, size_t index)
{
	return part->order.count ? part->order.items[index] : (struct appearance){index};
}

static inline char *copy_text(char *out, struct split_text text, size_t count)
{
	if (text.length <= SHORT_TEXT_BYTES)
		memcpy(out, text.text, SHORT_TEXT_BYTES);
	else
		memcpy(out, text.text, text.length);
	size_t all_bytes = count * text.length;
	for (size_t done = text.length; done < all_bytes; done *= 2)
		memcpy(out + done, out, MIN(done, all_bytes - done));
	return out + all_bytes;
}

// Returns the length of all the texts.
static size_t encode_text(struct batch_encoder *encoder, const struct batch *batch, const struct batch_part *part,
                          size_t offset, size_t row_bytes)
{
	encoder->text.count = 0;
	vec_reserve(&encoder->text, batch->text_bytes + SHORT_TEXT_BYTES);
	char *out = encoder->text.items;
	uint64_t *length = encoder->values, varying = 0;
	size_t number_counts[STENCIL_MOST_NUMBERS] = {0}, repeated = 0;
	for (size_t at = 0, end = appearance_count(part); at < end; at++) {
		struct appearance each = appearance_at(part, at);
		struct split_text text =
		        split(batch->text.items, (const void *)(part->rows.items + each.row * row_bytes + offset));
		size_t count = MAX(each.repeat_count, 1);
		out = copy_text(out, text, count);
		for (size_t i = 0; i < count; i++)
			*length++ = text.length;
		varying |= text.length ^ encoder->values[0];
		for (size_t n = 0; n < text.number_count; n++) {
			if (!encoder->numbers[n])
				encoder->numbers[n] = mem_zarray(CHUNK_MOST_ROWS, sizeof(uint64_t));
			uint64_t *column = encoder->numbers[n] + EXCHANGE(number_counts[n], number_counts[n] + count);
			memcpy(column, text.text + text.length + n * sizeof(*column), sizeof(*column));
			for (size_t i = 0; i < each.repeat_count; i++)
				column[i] = part->numbers.items[repeated + i * text.number_count + n];
		}
		repeated += each.repeat_count * text.number_count;
	}
	encode_values(encoder, encoder->values, sizeof(uint64_t), sizeof(uint64_t), varying ? part->count : 1);
	block_encode(&encoder->columns, encoder->text.items, out - encoder->text.items, &encoder->column);
	for (size_t n = 0; n < STENCIL_MOST_NUMBERS && number_counts[n]; n++)
		encode_values(encoder, encoder->numbers[n], sizeof(uint64_t), sizeof(uint64_t), number_counts[n]);
	return out - encoder->text.items;
}

static void encode_number(struct batch_encoder *encoder, const struct batch_part *part, size_t offset, size_t width,
                          size_t row_bytes)
{
	const char *first = part->rows.items + offset;
	if (!part->order.count) {
		encode_values(encoder, first, width, row_bytes, part->count);
		return;
	}
	// Each takes the word that its field lies in.
	size_t inside = offset % sizeof(uint64_t);
	uint64_t *value = encoder->values;
	VEC_FOR(each, &part->order)
		for (size_t i = 0; i < MAX(each->repeat_count, 1); i++)
			*value++ = *(const uint64_t *)(first - inside + each->row * row_bytes);
	encode_values(encoder, (char *)encoder->values + inside, width, sizeof(uint64_t), part->count);
}

static void shift_times(char *rows, size_t row_bytes, size_t count, int64_t origin_ns, struct chunk_header *header)
{
	int64_t first_ns = header->first_ns, last_ns = header->last_ns;
	for (size_t i = 0; i < count; i++) {
		int64_t *time_ns = (int64_t *)(rows + i * row_bytes);
		if (origin_ns)
			*time_ns = MAX(*time_ns, origin_ns) - origin_ns;
		first_ns = MIN(first_ns, MAX(*time_ns, 0));
		last_ns = MAX(last_ns, *time_ns);
	}
	header->first_ns = first_ns;
	header->last_ns = last_ns;
}

// Goes through rows that start with a time, a cacheful at a time. `varying` gets the bits in which they differ.
static void survey_rows(struct batch_part *part, size_t row_bytes, int64_t origin_ns, struct chunk_header *header,
                        uint64_t *varying)
{
	enum {
		STRETCH_ROWS = 128
	};
	size_t word_count = row_bytes / sizeof(uint64_t), row_count = part->rows.count / row_bytes;
	const uint64_t *first = (const void *)part->rows.items;
	memset(varying + 1, 0, row_bytes - sizeof(uint64_t));
	header->first_ns = INT64_MAX;
	shift_times((char *)part->times_ns.items, sizeof(int64_t), part->times_ns.count, origin_ns, header);
	for (size_t start = 0; start < row_count; start += STRETCH_ROWS) {
		size_t end = MIN(start + STRETCH_ROWS, row_count);
		shift_times(part->rows.items + start * row_bytes, row_bytes, end - start, origin_ns, header);
		for (size_t word = 1; word < word_count; word++) {
			uint64_t bits = 0;
			for (size_t i = start; i < end; i++)
				bits |= first[i * word_count + word] ^ first[word];
			varying[word] |= bits;
		}
	}
}

static void add_event_chunk(struct batch_encoder *encoder, struct batch *batch, int64_t origin_ns,
                            struct chunk_header header, struct buffer *out)
{
	struct batch_part *part = &batch->parts[header.type];
	const struct event_type *type = &event_types[header.type];
	if (part->order.count)
		batch_part_list_rows(part, type->size);
	SCOPED(mem) char *varying = memset(mem_alloc(type->size), 0xff, type->size);
	if (type->fields[0].kind == KIND_TIME)
		survey_rows(part, type->size, origin_ns, &header, (uint64_t *)varying);
	size_t start = begin_chunk(out), text_bytes = 0;
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++) {
		encoder->column.count = 0;
		size_t width = field_kinds[field->kind].size;
		if (field->kind == KIND_TEXT)
			text_bytes += encode_text(encoder, batch, part, field->offset, type->size);
		else if (field == type->fields && part->order.count)
			encode_values(encoder, part->times_ns.items, width, width, part->count);
		else if (memcmp(varying + field->offset, &(uint64_t){0}, width) != 0)
			encode_number(encoder, part, field->offset, width, type->size);
		else // a column with one value is the same for any number of rows
			encode_values(encoder, part->rows.items + field->offset, width, type->size, 1);
		buffer_add_uleb(out, encoder->column.count);
		buffer_add(out, encoder->column.items, encoder->column.count);
	}
	vec_extend_to(out, start + MAX(header.row_count / MOST_ROWS_PER_BYTE, text_bytes / MOST_TEXT_BYTES_PER_BYTE));
	end_chunk(out, start, header);
}

uint64_t batch_encode(struct batch_encoder *encoder, struct batch *batch, int64_t origin_ns, struct buffer *out)
{
	int last = EVENT_COUNT - 1;
	while (last > 0 && !batch->parts[last].count)
		last--;
	vec_reserve(&batch->text, SHORT_TEXT_BYTES);
	uint64_t count = 0;
	for (int id = 0; id <= last; id++) {
		struct batch_part *part = &batch->parts[id];
		struct chunk_header header = {
		        .type = id, .flags = id == last ? FLAG_ENDS_BATCH : 0, .row_count = part->count};
		if (part->count)
			add_event_chunk(encoder, batch, origin_ns, header, out);
		count += part->count;
		part->rows.count = part->order.count = part->times_ns.count = part->numbers.count = 0;
		part->count = part->listed_rows = 0;
	}
	batch->text.count = batch->text_bytes = 0;
	if (batch->text.capacity > MOST_SPARE_TEXT_BYTES)
		buffer_cleanup(&batch->text);
	return count;
}
