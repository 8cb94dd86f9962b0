#include "trace/column.h"

enum encoding {
	ENCODING_OFFSET, // distance from the base
	ENCODING_RISING, // distance from the value before
	ENCODING_ZIGZAG, // the same with a sign, in the lowest bit
};

enum {
	ZSTD_LEVEL = 1,
	SHORTEST_MATCH = 7, // in a plane, shorter ones are mostly chance, and take time to find
	TRIAL_ROWS = 256
};

#define BY_WIDTH(width, STEP) \
	switch (width) { \
	case 1: \
		STEP(uint8_t); \
		break; \
	case 2: \
		STEP(uint16_t); \
		break; \
	case 4: \
		STEP(uint32_t); \
		break; \
	default: \
		STEP(uint64_t); \
	}

void block_encode(struct column_encoder *encoder, const void *bytes, size_t size, struct buffer *out)
{
	struct buffer *packed = &encoder->packed;
	vec_reserve(packed, ZSTD_compressBound(size));
	ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_minMatch, SHORTEST_MATCH);
	size_t packed_size = ZSTD_compress2(encoder->zstd, packed->items, packed->capacity, bytes, size);
	// A small saving is not worth the time to decode it.
	bool pays = !ZSTD_isError(packed_size) && packed_size < size - size / 32;
	buffer_add_uleb(out, pays ? packed_size : size);
	buffer_add(out, pays ? packed->items : bytes, pays ? packed_size : size);
}

bool block_decode(struct column_decoder *decoder, struct cursor *in, size_t size, void *bytes_out)
{
	struct cursor block = cursor_split(in, cursor_uleb(in));
	if (block.failed)
		return false;
	if (block.left != size)
		return ZSTD_decompressDCtx(decoder->zstd, bytes_out, size, block.at, block.left) == size;
	if (size)
		memcpy(bytes_out, block.at, size);
	return true;
}

// Differences wrap at the field's width, so that they never need more bytes than the field has.
static uint64_t zigzag(uint64_t difference, size_t width)
{
	unsigned unused_bits = 64 - 8 * width;
	int64_t extended = (int64_t)(difference << unused_bits) >> unused_bits;
	return (uint64_t)extended << 1 ^ (uint64_t)(extended >> 63);
}

static unsigned bit_length(uint64_t value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

// Ids that repeat compress better as they are, so differences must be much shorter to be chosen.
static bool differences_pay(const uint64_t *values, size_t count, size_t width, uint64_t least)
{
	size_t offset_bits = 0, difference_bits = 0;
	for (size_t i = count > TRIAL_ROWS ? count - TRIAL_ROWS : 1; i < count; i++) {
		offset_bits += bit_length(values[i] - least);
		difference_bits += bit_length(zigzag(values[i] - values[i - 1], width));
	}
	return difference_bits * 2 < offset_bits;
}

struct gathered {
	uint64_t least;
	bool falls;
};

static struct gathered gather(const char *first, size_t width, size_t stride, size_t count, uint64_t *restrict values)
{
	uint64_t least = UINT64_MAX, before = 0, falls = 0;
#define GATHER(type) \
	for (size_t i = 0; i < count; i++) { \
		uint64_t value = values[i] = *(const type *)(first + i * stride); \
		least = MIN(least, value); \
		falls += value < EXCHANGE(before, value); \
	}
	BY_WIDTH(width, GATHER)
	return (struct gathered){least, falls};
}

// Rewrites the values as small numbers, one place lower, which lets the loops be vectorised. Returns the bits in use.
static uint64_t shrink(uint64_t *values, size_t count, size_t width, enum encoding encoding, uint64_t base)
{
	uint64_t used_bits = 0;
	values[0] = base;
#define SHRINK(expression) \
	for (size_t i = 0; i < count; i++) \
	used_bits |= values[i] = (expression)
	if (encoding == ENCODING_OFFSET)
		SHRINK(values[i + 1] - base);
	else if (encoding == ENCODING_RISING)
		SHRINK(values[i + 1] - values[i]);
	else
		SHRINK(zigzag(values[i + 1] - values[i], width));
	return used_bits;
}

void column_encode(struct column_encoder *encoder, const void *first, size_t width, size_t stride, size_t count,
                   struct buffer *out)
{
	uint64_t *restrict values = encoder->values;
	uint8_t *restrict plane = encoder->plane;
	struct gathered all = gather(first, width, stride, count, values + 1);
	enum encoding encoding = !all.falls                                             ? ENCODING_RISING
	                         : differences_pay(values + 1, count, width, all.least) ? ENCODING_ZIGZAG
	                                                                                : ENCODING_OFFSET;
	uint64_t base = encoding == ENCODING_OFFSET ? all.least : values[1];
	uint64_t used_bits = !all.falls && values[count] == base ? 0 : shrink(values, count, width, encoding, base);
	unsigned plane_count = (bit_length(used_bits) + 7) / 8;
	buffer_add_char(out, (char)(plane_count ? encoding : ENCODING_OFFSET));
	buffer_add_uleb(out, base);
	buffer_add_char(out, (char)plane_count);
	for (unsigned shift = 0; shift < 8 * plane_count; shift += 8) {
		for (size_t i = 0; i < count; i++)
			plane[i] = values[i] >> shift;
		block_encode(encoder, plane, count, out);
	}
}

static void add_plane(void *restrict out, size_t width, size_t count, const uint8_t *restrict plane, unsigned shift)
{
#define WIDEN(type) \
	for (size_t i = 0; i < count; i++) \
	((type *)out)[i] = plane[i]
#define MERGE(type) \
	for (size_t i = 0; i < count; i++) \
	((type *)out)[i] |= (type)plane[i] << shift
	if (shift) {
		BY_WIDTH(width, MERGE)
	} else {
		BY_WIDTH(width, WIDEN)
	}
}

static void restore(void *out, size_t width, size_t count, enum encoding encoding, uint64_t base)
{
#define ADD_BASE(type) \
	for (size_t i = 0; i < count; i++) \
	((type *)out)[i] += (type)base
#define ACCUMULATE(type) \
	for (size_t i = 0; i < count; i++) \
	((type *)out)[i] = base += ((type *)out)[i]
#define ACCUMULATE_SIGNED(type) \
	for (size_t i = 0; i < count; i++) \
	((type *)out)[i] = base += ((type *)out)[i] >> 1 ^ -(uint64_t)(((type *)out)[i] & 1)
	if (encoding == ENCODING_RISING) {
		BY_WIDTH(width, ACCUMULATE)
	} else if (encoding == ENCODING_ZIGZAG) {
		BY_WIDTH(width, ACCUMULATE_SIGNED)
	} else if (base) {
		BY_WIDTH(width, ADD_BASE)
	}
}

bool column_decode(struct column_decoder *decoder, struct cursor *in, size_t width, size_t count, void *values_out)
{
	unsigned encoding = cursor_u8(in);
	uint64_t base = cursor_uleb(in);
	unsigned plane_count = cursor_u8(in);
	if (in->failed || encoding > ENCODING_ZIGZAG || plane_count > width)
		return false;
	if (!plane_count)
		memset(values_out, 0, width * count);
	for (unsigned shift = 0; shift < 8 * plane_count; shift += 8) {
		if (!block_decode(decoder, in, count, decoder->plane))
			return false;
		add_plane(values_out, width, count, decoder->plane, shift);
	}
	restore(values_out, width, count, encoding, base);
	return true;
}
