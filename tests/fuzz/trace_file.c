// Reads the input as a .wtr file. Checksums would stop a fuzzer at the door, so it is also tried as a schema and as
// chunks, wrapped in headers that are sound.
#include "support/unit.h"

#include "trace/format.h"
#include "trace/reader.h"
#include "trace/schema.h"

static void read_all(const void *bytes, size_t size)
{
	struct error err;
	SCOPED(trace) struct trace *trace = NULL;
	if (!trace_open_memory(bytes, size, &trace, &err))
		return;
	SCOPED(trace_decoder) struct trace_decoder *decoder = trace_decoder_create();
	const void *rows;
	VEC_FOR(chunk, &trace->chunks)
		trace_decode_rows(decoder, chunk, &rows, &err);
}

static void add_chunk(struct buffer *file, uint16_t type, uint32_t row_count, struct cursor payload)
{
	struct chunk_header header = {.type = type, .row_count = row_count, .payload_bytes = payload.left};
	memcpy(header.marker, CHUNK_MARKER, sizeof(header.marker));
	header.payload_checksum = XXH3_64bits(payload.at, payload.left);
	header.header_checksum = chunk_header_checksum(&header);
	buffer_add(file, &header, sizeof(header));
	buffer_add(file, payload.at, payload.left);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_all(data, size);

	struct cursor in = cursor_over(data, size);
	SCOPED(buffer) struct buffer file = {0};
	SCOPED(buffer) struct buffer schema = {0};
	schema_encode(&schema);
	buffer_add(&file, FILE_MAGIC "\1\0\0\0\376\377\377\377", sizeof(struct file_header));
	uint8_t schema_bytes = cursor_u8(&in);
	add_chunk(&file, TYPE_SCHEMA, 0,
	          schema_bytes & 1 ? cursor_split(&in, schema_bytes) : cursor_over(schema.items, schema.count));
	while (in.left) {
		uint8_t type = cursor_u8(&in), row_count = cursor_u8(&in);
		add_chunk(&file, type, row_count, cursor_split(&in, cursor_u8(&in)));
	}
	read_all(file.items, file.count);
	return 0;
}
