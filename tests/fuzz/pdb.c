// The input is read as a PDB, as a symbol path, and as edits to a small PDB that has one of everything.
#include "support/unit.h"

#include "base/buffer.h"
#include "symbols/pdb/pdb.h"
#include "symbols/pdb/symbol_path.h"

#define PAIR(low, high) ((low) | (uint32_t)(high) << 16)
#define RECORD(words, kind) PAIR(4 * (words) + 2, kind)

enum {
	BLOCK_WORDS = 128,
	FIRST_STREAM_BLOCK = 3,
	STREAMS = 10,
	ADDRESSES = 24
};

// clang-format off
static const uint32_t example[FIRST_STREAM_BLOCK + STREAMS][BLOCK_WORDS] = {
	{0x7263694d, 0x666f736f, 0x2f432074, 0x202b2b43, 0x2046534d, 0x30302e37, 0x441a0a0d, 0x53, 512, 1, 13, 84, 0, 1},
	{2},
	{STREAMS, 0, 64, 48, 212, 72, 228, 20, 48, 40, 16, 4, 5, 6, 7, 8, 9, 10, 11, 12},
	{0},
	// The GUID, and the table that finds "/names".
	{0, 0, 1, 1, 2, 3, 4, 8, 0x6d616e2f, 0x7365, 1, 1, 0, 0, 0, 6},
	// Types: a class.
	{0, 12, 0x1000, RECORD(6, 0x1504), 0, 0, 0, 0, PAIR(0x8001, 4), 'C'},
	// DBI: the header, a module, a contribution, the section map, and the further streams.
	{-1, 0, 1, 0, 0, PAIR(7, 0), 68, 32, 24, 0, 0, 0, 24, 0, PAIR(0, 0x14c), 0,
	 0, 0, 0, 0, 0, 0, 0, 0, PAIR(0, 5), 128, 0, 96, 0, 0, 0, 0, 'm',
	 0, 1, 0, 0x60, 0, 0, 0, 0,
	 1, 0, 0, 0, 0, 0x100,
	 -1, PAIR(0xffff, 9), PAIR(0xffff, 8), -1, -1, 8},
	// Ids: a method, a function and its namespace.
	{0, 12, 0x1000, RECORD(3, 0x1602), 0x1000, 0, 'm', RECORD(3, 0x1601), 0x1002, 0, 'f', RECORD(2, 0x1605), 0, 'n'},
	// The module: a function, two calls inlined in it, and a part of it; then files, inlinees and lines.
	{4, RECORD(10, 0x1110), 0, 0, 0, 0x40, 0, 0, 0, 0, PAIR(1, 'F' << 8), 0,
	 RECORD(4, 0x114d), 0, 0, 0x1000, 0x2004220b, RECORD(4, 0x114d), 0, 0, 0x1001, 0x04080c,
	 RECORD(0, 0x114e), RECORD(0, 0x114e), RECORD(7, 0x1132), 0, 0, 8, 0, 0x48, 0, PAIR(1, 1),
	 0xf4, 8, 1, 0, 0xf6, 16, 0, 0x1000, 0, 7, 0xf2, 40, 0, 1, 0x40, 0, 2, 28, 0, 5, 9, 6},
	{0xeffeeffe, 1, 8, 0x632e6100},
	// Public names.
	{RECORD(4, 0x110e), 2, 0x40, PAIR(1, '?' | 'g' << 8), 0x594040, RECORD(4, 0x110e), 2, 0x50, PAIR(1, '_' | 'h' << 8), 0x3440},
	// A section header, and the OMAP.
	{0, 0, 0x100, 0x1000},
	{0x1000, 0x1000, 0x1058, 0},
};
// clang-format on

// Returns the most levels that a frame got.
static uint32_t look_up(const void *bytes, size_t size)
{
	SCOPED(pdb) struct pdb *pdb = NULL;
	if (!pdb_open_memory(cursor_over(bytes, size), &pdb, &(struct error){0}))
		return 0;
	uint64_t addresses[ADDRESSES];
	for (size_t i = 0; i < ADDRESSES; i++)
		addresses[i] = 0x1000 + i * 4;
	SCOPED(arena) struct arena arena = {0};
	struct frame_name names[ADDRESSES];
	pdb_lookup(pdb, addresses, ADDRESSES, &arena, names);
	uint32_t most = 0;
	for (size_t i = 0; i < ADDRESSES; i++) {
		most = MAX(most, names[i].count);
		for (uint32_t level = 0; level < names[i].count; level++)
			if (!*names[i].locations[level].function)
				abort();
	}
	return most;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	look_up(data, size);
	SCOPED(mem) uint8_t *edited = mem_copy(example, sizeof(example));
	for (struct cursor edits = cursor_over(data, size); edits.left >= 3;) {
		uint8_t *block = edited + cursor_u8(&edits) % COUNT_OF(example) * sizeof(*example);
		uint8_t offset = cursor_u8(&edits);
		block[offset] = cursor_u8(&edits);
	}
	if (look_up(edited, sizeof(example)) != 3 && size < 3)
		abort();

	SCOPED(buffer) struct buffer text = {0};
	SCOPED(symbol_path) struct symbol_path path = {0};
	buffer_add_text(&text, size % 2 ? "srv*a*http://" : "cache*");
	buffer_add(&text, data, size);
	symbol_path_add(&path, buffer_text(&text), NULL, NULL, &(struct error){0});
	return 0;
}
