#include "import/etl/expand.h"

#include "base/scope.h"

enum {
	SHORTEST_MATCH = 3,
	STRIDE = 16,
	LZNT1_CHUNK_BYTES = 4096,
	HUFFMAN_BLOCK_BYTES = 65536,
	SYMBOL_COUNT = 512,
	LONGEST_CODE = 15,
};

struct output {
	uint8_t *start, *at, *end;
};

// The copy may overlap what it makes.
static inline bool repeat(struct output *out, size_t distance, uint64_t length)
{
	size_t room = (size_t)(out->end - out->at);
	if (distance > (size_t)(out->at - out->start) || length > room)
		return false;
	uint8_t *to = out->at;
	out->at += length;
	if (distance >= STRIDE && room - length >= STRIDE) {
		for (; to < out->at; to += STRIDE)
			memcpy(to, to - distance, STRIDE);
	} else {
		for (; to < out->at; to++)
			*to = *(to - distance);
	}
	return true;
}

// What follows a length that did not fit its bits, whose highest value is `least`.
static inline uint64_t take_long_length(struct cursor *in, unsigned least)
{
	uint32_t length = cursor_u8(in);
	if (length < UINT8_MAX)
		return least + length;
	length = cursor_u16(in);
	return length ? length : cursor_u32(in);
}

static bool expand_xpress(struct cursor in, struct output out)
{
	int spare_nibble = -1;
	while (out.at < out.end && !in.failed) {
		uint32_t flags = cursor_u32(&in);
		for (int count = 32; count && out.at < out.end; count--, flags <<= 1) {
			if (!(flags >> 31)) {
				*out.at++ = cursor_u8(&in);
				continue;
			}
			uint16_t token = cursor_u16(&in);
			uint64_t length = token & 7;
			if (length == 7) {
				int byte = spare_nibble < 0 ? cursor_u8(&in) : spare_nibble;
				spare_nibble = spare_nibble < 0 ? byte >> 4 : -1;
				length = (byte & 15) < 15 ? 7U + (byte & 15) : take_long_length(&in, 7 + 15);
			}
			if (!repeat(&out, (token >> 3) + 1U, length + SHORTEST_MATCH))
				return false;
		}
	}
	return !in.failed;
}

// The further into its chunk a token is, the more of its bits are for the distance.
static bool expand_lznt1_chunk(struct cursor in, struct output *out)
{
	while (in.left) {
		unsigned flags = cursor_u8(&in);
		for (int count = 8; count && in.left; count--, flags >>= 1) {
			if (out->at == out->end)
				return false;
			if (!(flags & 1)) {
				*out->at++ = cursor_u8(&in);
				continue;
			}
			unsigned token = cursor_u16(&in), length_bits = 12;
			while (out->at - out->start > 1 << (16 - length_bits))
				length_bits--;
			if (!repeat(out, (token >> length_bits) + 1,
			            (token & ((1U << length_bits) - 1)) + SHORTEST_MATCH))
				return false;
		}
	}
	return !in.failed;
}

static bool expand_lznt1(struct cursor in, struct output out)
{
	while (out.at < out.end) {
		uint16_t header = cursor_u16(&in);
		struct cursor stored = cursor_split(&in, (header & 0xfffU) + 1);
		struct output chunk = {out.at, out.at, out.at + MIN(out.end - out.at, LZNT1_CHUNK_BYTES)};
		if (header >> 15 ? !expand_lznt1_chunk(stored, &chunk) : stored.left > (size_t)(chunk.end - chunk.at))
			return false;
		if (!header || in.failed)
			return false;
		out.at = header >> 15 ? chunk.at : mempcpy(out.at, stored.at, stored.left);
	}
	return true;
}

// Gives each run of LONGEST_CODE bits the symbol that it starts with, times 16, plus the length of its code.
static bool read_codes(struct cursor *in, uint16_t *codes)
{
	const uint8_t *lengths = cursor_take(in, SYMBOL_COUNT / 2);
	size_t filled = 0;
	for (unsigned length = 1; lengths && length <= LONGEST_CODE; length++) {
		for (unsigned symbol = 0; symbol < SYMBOL_COUNT; symbol++) {
			if ((lengths[symbol / 2] >> symbol % 2 * 4 & 15) != length)
				continue;
			size_t end = filled + (1U << (LONGEST_CODE - length));
			if (end > 1 << LONGEST_CODE)
				return false;
			while (filled < end)
				codes[filled++] = symbol << 4 | length;
		}
	}
	return filled == 1 << LONGEST_CODE;
}

// It reads 16 bits ahead, and the bytes of long lengths lie between its words.
struct bits {
	struct cursor *in;
	uint32_t next;
	int spare;
};

static inline uint32_t take_bits(struct bits *bits, int count)
{
	uint32_t value = (uint64_t)bits->next >> (32 - count);
	bits->next <<= count;
	if ((bits->spare -= count) < 0) {
		bits->next |= (uint32_t)cursor_u16(bits->in) << -bits->spare;
		bits->spare += 16;
	}
	return value;
}

static bool expand_huffman(struct cursor in, struct output out)
{
	uint16_t codes[1 << LONGEST_CODE];
	while (out.at < out.end) {
		if (!read_codes(&in, codes))
			return false;
		struct bits bits = {&in, (uint32_t)cursor_u16(&in) << 16, 16};
		bits.next |= cursor_u16(&in);
		for (const uint8_t *end = out.at + MIN(out.end - out.at, HUFFMAN_BLOCK_BYTES); out.at < end;) {
			unsigned code = codes[bits.next >> (32 - LONGEST_CODE)], symbol = code >> 4;
			take_bits(&bits, (int)code & 15);
			if (symbol <= UINT8_MAX) {
				*out.at++ = symbol;
				continue;
			}
			uint64_t length = (symbol & 15) < 15 ? symbol & 15 : take_long_length(&in, 15);
			int width = (int)symbol >> 4 & 15;
			if (!repeat(&out, 1U << width | take_bits(&bits, width), length + SHORTEST_MATCH))
				return false;
		}
	}
	return !in.failed;
}

bool etl_expand(enum etl_compression compression, struct cursor in, void *out, size_t size)
{
	struct output output = {out, out, (uint8_t *)out + size};
	return compression == ETL_XPRESS  ? expand_xpress(in, output)
	       : compression == ETL_LZNT1 ? expand_lznt1(in, output)
	                                  : expand_huffman(in, output);
}
