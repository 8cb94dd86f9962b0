#include "trace/column.h"

enum encoding {
	ENCODING_OFFSET, // distance from the base
	ENCODING_RISING, // distance from the value before
	ENCODING_ZIGZAG, // the same with a sign, in the lowest bit
};

enum {
	ZSTD_LEVEL = 1,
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
	size_t packed_size = ZSTD_compressCCtx(encoder->zstd, packed->items, packed->capacity, bytes, size, ZSTD_LEVEL);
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

// Rewrites the values as small numbers, and says how.
static enum encoding shrink(uint64_t *values, size_t count, size_t width, uint64_t *base_out)
{
	uint64_t least = values[0];
	bool falls = false;
	for (size_t i = 1; i < count; i++) {
		least = MIN(least, values[i]);
		falls |= values[i] < values[i - 1];
	}
	if (falls && !differences_pay(values, count, width, least)) {
		for (size_t i = 0; i < count; i++)
			values[i] -= least;
		*base_out = least;
		return ENCODING_OFFSET;
	}
	uint64_t before = *base_out = values[0];
	for (size_t i = 0; i < count; i++) {
		uint64_t difference = values[i] - before;
		before = values[i];
		values[i] = falls ? zigzag(difference, width) : difference;
	}
	return falls ? ENCODING_ZIGZAG : ENCODING_RISING;
}

void column_encode(struct column_encoder *encoder, const void *first, size_t width, size_t stride, size_t count,
                   struct buffer *out)
{
	uint64_t *restrict values = encoder->values;
	uint8_t *restrict plane = encoder->plane;
#define GATHER(type) \
	for (size_t i = 0; i < count; i++) \
	values[i] = *(const type *)((const char *)first + i * stride)
	BY_WIDTH(width, GATHER)

	uint64_t base, used_bits = 0;
	enum encoding encoding = shrink(values, count, width, &base);
	for (size_t i = 0; i < count; i++)
		used_bits |= values[i];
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
