// The container of a PDB: numbered streams, each scattered over blocks of one size. The file is untrusted.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

struct msf {
	int fd; // borrowed; -1 if the file is `bytes`
	struct cursor bytes;
	uint64_t size;
	uint32_t block_size;
	struct buffer directory;
	VEC(struct msf_stream {
		uint32_t size;
		struct cursor blocks;
	}) streams;
	// Streams of a crafted file can share their blocks, so what is read in all is limited by the file's size.
	uint64_t allowance_bytes;
	bool damaged; // a stream could not be read
};

// Reads the directory. `fd`, `bytes` and `size` are set, and the rest is zero.
bool msf_open(struct msf *msf, struct error *err);

// Replaces `out` with the first `most_bytes` of a stream. A stream that is absent or unreadable is empty.
struct cursor msf_read(struct msf *msf, uint32_t stream, uint64_t most_bytes, struct buffer *out);

static inline void msf_renew_allowance(struct msf *msf)
{
	msf->allowance_bytes = 2 * msf->size;
}

void msf_cleanup(struct msf *msf);
