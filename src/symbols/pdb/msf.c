#include "symbols/pdb/msf.h"

#include "base/file.h"

#define MAGIC "Microsoft C/C++ MSF 7.00\r\n\032DS\0\0"

enum {
	HEADER_BYTES = sizeof(MAGIC) + 20,
	LEAST_BLOCK_BYTES = 512,
	MOST_STREAMS = 1 << 16
};

static bool read_at(const struct msf *msf, void *out, size_t size, uint64_t offset)
{
	if (msf->fd >= 0)
		return file_read_at(msf->fd, out, size, offset);
	struct cursor bytes = cursor_at(msf->bytes.at, msf->bytes.left, offset);
	cursor_read(&bytes, out, size);
	return !bytes.failed;
}

static uint64_t list_bytes(const struct msf *msf, uint64_t size)
{
	return (size + msf->block_size - 1) / msf->block_size * sizeof(uint32_t);
}

// Neighbouring blocks are read at once.
static bool gather(struct msf *msf, struct cursor blocks, uint64_t size, struct buffer *out)
{
	out->count = 0;
	if (size > MIN(msf->size, msf->allowance_bytes) || list_bytes(msf, size) > blocks.left)
		return false;
	msf->allowance_bytes -= size;
	vec_reserve(out, size);
	for (uint64_t done = 0, next = cursor_u32(&blocks); done < size;) {
		uint64_t first = next, count = 1;
		while ((next = cursor_u32(&blocks)) == first + count)
			count++;
		uint64_t length = MIN(count * msf->block_size, size - done);
		if (!read_at(msf, out->items + done, length, first * msf->block_size))
			return false;
		done += length;
	}
	out->count = size;
	return true;
}

static bool fail_with_kind(const char *header, struct error *err)
{
	static const struct {
		const char *start, *kind;
	} others[] = {{"BSJB", "a portable PDB, which describes no native code"},
	              {"Microsoft C/C++ program database 2", "a PDB of version 2, which is not supported"},
	              {"Microsoft MSFZ", "a compressed PDB (MSFZ), which is not supported"}};
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (!memcmp(header, others[i].start, strlen(others[i].start)))
			return fail(err, "it is %s", others[i].kind);
	return fail(err, "it is not a PDB");
}

// The header lists the blocks that list the blocks of the directory.
static bool read_directory(struct msf *msf, uint32_t size)
{
	SCOPED(buffer) struct buffer header = {0};
	SCOPED(buffer) struct buffer list = {0};
	static const uint32_t first_block = 0;
	return gather(msf, cursor_over(&first_block, sizeof(first_block)), msf->block_size, &header) &&
	       gather(msf, cursor_at(header.items, header.count, HEADER_BYTES), list_bytes(msf, size), &list) &&
	       gather(msf, cursor_over(list.items, list.count), size, &msf->directory);
}

static bool list_streams(struct msf *msf)
{
	struct cursor directory = cursor_over(msf->directory.items, msf->directory.count);
	struct cursor sizes = cursor_split(&directory, (uint64_t)cursor_u32(&directory) * sizeof(uint32_t));
	while (sizes.left && msf->streams.count < MOST_STREAMS - 1) {
		uint32_t size = cursor_u32(&sizes);
		size = size == UINT32_MAX ? 0 : size;
		vec_push(&msf->streams, (struct msf_stream){size, cursor_split(&directory, list_bytes(msf, size))});
	}
	return !directory.failed;
}

bool msf_open(struct msf *msf, struct error *err)
{
	char header[HEADER_BYTES] = {0};
	if (!read_at(msf, header, sizeof(header), 0) || memcmp(header, MAGIC, sizeof(MAGIC)) != 0)
		return fail_with_kind(header, err);
	struct cursor fields = cursor_at(header, sizeof(header), sizeof(MAGIC));
	msf->block_size = cursor_u32(&fields);
	cursor_take(&fields, 8);
	uint32_t directory_size = cursor_u32(&fields);
	if (msf->block_size < LEAST_BLOCK_BYTES || (msf->block_size & (msf->block_size - 1)))
		return fail(err, "it is damaged: its blocks have %u bytes", msf->block_size);
	msf_renew_allowance(msf);
	if (!read_directory(msf, directory_size) || !list_streams(msf))
		return fail(err, "it is cut or damaged: its directory cannot be read");
	return true;
}

struct cursor msf_read(struct msf *msf, uint32_t stream, uint64_t most_bytes, struct buffer *out)
{
	out->count = 0;
	if (stream < msf->streams.count) {
		const struct msf_stream *found = &msf->streams.items[stream];
		msf->damaged |= !gather(msf, found->blocks, MIN(found->size, most_bytes), out);
	}
	return cursor_over(out->items, out->count);
}

void msf_cleanup(struct msf *msf)
{
	buffer_cleanup(&msf->directory);
	vec_free(&msf->streams);
}
