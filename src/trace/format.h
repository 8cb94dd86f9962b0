// The bytes of a .wtr file, as docs/file-format.md describes them. Private to src/trace.
#pragma once

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

#define FILE_MAGIC "\x89WTR\r\n\x1a\n"
#define CHUNK_MARKER "WTRC"
#define PIECE_MARKER "WTRP"

enum {
	FORMAT_VERSION = 1,
	CIRCULAR_VERSION = 1 << 16 | FORMAT_VERSION
};

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t version_inverted; // tells a later format from a damaged header
};

static inline struct file_header file_header_of(uint32_t version)
{
	struct file_header header = {.version = version, .version_inverted = ~version};
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	return header;
}

enum {
	TYPE_SCHEMA = 0xffff,
	TYPE_CLOSING = 0xfffe, // holds the schema again
	FLAG_ENDS_BATCH = 1,   // no event added before this chunk's is still to come
	CHUNK_MOST_TEXT_BYTES = 4 << 20,
};

// A column of equal values takes no room, so a small file could claim billions of events. A reader allows this much
// for each byte, and the writer pads the chunks that would hold more.
enum {
	MOST_ROWS_PER_BYTE = 64,
	MOST_TEXT_BYTES_PER_BYTE = 1024
};

struct chunk_header {
	char marker[4];
	uint16_t type; // index in the schema
	uint16_t flags;
	uint32_t row_count;
	uint32_t payload_bytes;
	int64_t first_ns, last_ns;
	uint64_t payload_checksum;
	uint64_t header_checksum; // of the fields above
};

static inline uint64_t chunk_header_checksum(const struct chunk_header *header)
{
	return XXH3_64bits(header, offsetof(struct chunk_header, header_checksum));
}

// Stands before each write of a segment in a circular file.
struct piece_header {
	char marker[4];
	uint32_t index; // in its segment
	uint64_t segment;
	uint64_t lap; // how often the writing had gone back to the file's start
	uint64_t payload_bytes;
	uint64_t payload_checksum;
	uint64_t header_checksum; // of the fields above
};
