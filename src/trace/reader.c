// Finds the intact chunks of a file, and what lies between them.
#include "trace/reader.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "trace/circle.h"
#include "trace/format.h"
#include "trace/schema.h"
#include "trace/segments.h"

// Later than any real trace ends, and early enough that sums of times cannot overflow.
#define LATEST_NS (INT64_C(1) << 60)
#define MOST_PIPED_BYTES ((size_t)4 << 30)

struct trace_private {
	void *mapping;
	size_t mapped_bytes;
	uint64_t stored_bytes; // of its chunks, which for a foreign file are not the file's
	struct buffer piped;
	struct arena arena;
	const struct converter *converter; // while it is opened; may be NULL
};

struct scan {
	struct trace *trace;
	const uint8_t *bytes;
	size_t size;
	struct schema schema;
	int64_t settled_ns; // every event up to here is in the batches that have ended
	size_t open_damage; // the first damage whose end in time is not yet known
	bool inside_batch;
};

// Finds the first sound chunk header at or after `*offset`.
static bool find_header(const struct scan *scan, size_t *offset, struct chunk_header *header)
{
	for (size_t at = *offset; at + sizeof(*header) <= scan->size; at++) {
		const uint8_t *marker = memmem(scan->bytes + at, scan->size - at, CHUNK_MARKER, sizeof(header->marker));
		if (!marker)
			return false;
		at = marker - scan->bytes;
		struct cursor in = cursor_at(scan->bytes, scan->size, at);
		cursor_read(&in, header, sizeof(*header));
		if (!in.failed && header->header_checksum == chunk_header_checksum(header)) {
			*offset = at;
			return true;
		}
	}
	return false;
}

// The chunk's payload; failed if it is cut or corrupt.
static struct cursor checked_payload(const struct scan *scan, size_t offset, const struct chunk_header *header)
{
	struct cursor rest = cursor_at(scan->bytes, scan->size, offset + sizeof(*header));
	struct cursor payload = cursor_split(&rest, header->payload_bytes);
	if (!payload.failed && XXH3_64bits(payload.at, payload.left) != header->payload_checksum)
		cursor_fail(&payload);
	return payload;
}

static bool load_schema(struct scan *scan, struct error *err)
{
	struct chunk_header header;
	for (size_t offset = 0; find_header(scan, &offset, &header); offset += sizeof(header) + header.payload_bytes) {
		if (header.type != TYPE_SCHEMA && header.type != TYPE_CLOSING)
			continue;
		struct cursor payload = checked_payload(scan, offset, &header);
		if (!payload.failed)
			return schema_decode(payload, &scan->trace->private->arena, &scan->schema, err);
	}
	return fail(err, "it is cut short or corrupt at its very start, where its events are described");
}

static void add_unknown_damage(struct scan *scan, size_t from, size_t to)
{
	vec_push(&scan->trace->damage,
	         (struct trace_damage){
	                 .offset = from, .size_bytes = to - from, .from_ns = scan->settled_ns, .to_ns = -1});
}

static void end_batch(struct scan *scan)
{
	struct trace *trace = scan->trace;
	for (; scan->open_damage < trace->damage.count; scan->open_damage++)
		if (trace->damage.items[scan->open_damage].to_ns < 0)
			trace->damage.items[scan->open_damage].to_ns = trace->duration_ns;
	scan->settled_ns = trace->duration_ns;
}

static bool header_is_plausible(const struct scan *scan, const struct chunk_header *header)
{
	return header->type < scan->schema.type_count && header->row_count && header->row_count <= CHUNK_MOST_ROWS &&
	       header->first_ns >= 0 && header->first_ns <= header->last_ns && header->last_ns < LATEST_NS;
}

static void add_chunk(struct scan *scan, size_t offset, const struct chunk_header *header)
{
	struct trace *trace = scan->trace;
	size_t end = MIN(offset + sizeof(*header) + header->payload_bytes, scan->size);
	if (!header_is_plausible(scan, header)) {
		add_unknown_damage(scan, offset, end);
		return;
	}
	const struct stored_type *stored = &scan->schema.types[header->type];
	struct cursor payload = checked_payload(scan, offset, header);
	scan->inside_batch = !(header->flags & FLAG_ENDS_BATCH);
	if (payload.failed) {
		vec_push(&trace->damage, (struct trace_damage){offset, end - offset, header->first_ns, header->last_ns,
		                                               stored->type->name, header->row_count});
		return;
	}
	vec_push(&trace->chunks,
	         (struct trace_chunk){stored->type, header->row_count, header->first_ns, header->last_ns, offset,
	                              stored, payload.at, header->payload_bytes});
	if (stored->id >= 0)
		trace->row_counts[stored->id] += header->row_count;
	if (stored->type->counted)
		trace->event_count += header->row_count;
	trace->duration_ns = MAX(trace->duration_ns, header->last_ns);
	if (!scan->inside_batch)
		end_batch(scan);
}

static void list_chunks(struct scan *scan, size_t expected)
{
	struct chunk_header header;
	for (size_t offset = expected; !scan->trace->finished && find_header(scan, &offset, &header);
	     offset = expected) {
		if (offset > expected)
			add_unknown_damage(scan, expected, offset);
		expected = MIN(offset + sizeof(header) + header.payload_bytes, scan->size);
		if (header.type == TYPE_CLOSING)
			scan->trace->finished = true;
		else if (header.type != TYPE_SCHEMA)
			add_chunk(scan, offset, &header);
	}
	// A batch that was cut holds some kinds of event for its stretch of time, and lacks others.
	if (expected < scan->size || (scan->inside_batch && !scan->trace->finished))
		add_unknown_damage(scan, expected, scan->size);
	end_batch(scan);
}

static bool check_file_header(const struct scan *scan, struct error *err)
{
	struct file_header header;
	if (!scan->size)
		return fail(err, "the file is empty");
	if (memcmp(scan->bytes, FILE_MAGIC, MIN(scan->size, sizeof(header.magic))) != 0) {
		size_t offset = 0;
		// With only its first bytes overwritten, it is still one of ours.
		if (find_header(scan, &offset, &(struct chunk_header){0}) && offset < 64 << 10)
			return true;
		return fail(err, "it is not a wholetrace trace, nor another tool's file that can be read here");
	}
	struct cursor in = cursor_over(scan->bytes, scan->size);
	cursor_read(&in, &header, sizeof(header));
	if (header.version > FORMAT_VERSION && header.version != CIRCULAR_VERSION &&
	    header.version == ~header.version_inverted)
		return fail(err, "it has format version %u, and this release reads up to %d: upgrade wholetrace",
		            header.version, FORMAT_VERSION);
	return true;
}

// Earlier releases did not pad, hence the constants.
uint64_t trace_most_rows(const struct trace *trace)
{
	return (4 << 20) + MOST_ROWS_PER_BYTE * trace->private->stored_bytes;
}

uint64_t trace_most_text_bytes(const struct trace *trace)
{
	return (256 << 20) + MOST_TEXT_BYTES_PER_BYTE * trace->private->stored_bytes;
}

// Only the text of small chunks is measured: the others cannot hold too much.
static bool check_claims(const struct trace *trace, struct error *err)
{
	SCOPED(trace_decoder) struct trace_decoder *decoder = trace_decoder_create();
	uint64_t rows = 0, text_bytes = 0;
	VEC_FOR(chunk, &trace->chunks) {
		rows += chunk->row_count;
		if (chunk->payload_bytes < CHUNK_MOST_TEXT_BYTES / MOST_TEXT_BYTES_PER_BYTE)
			text_bytes += trace_decode_text_bytes(decoder, chunk);
		if (rows > trace_most_rows(trace) || text_bytes > trace_most_text_bytes(trace))
			return fail(err, "it claims more %s than the limit for a file of %s: no recording is so dense",
			            rows > trace_most_rows(trace) ? "events" : "text",
			            format_size((int64_t)trace->size_bytes).text);
	}
	return true;
}

static bool scan_trace(struct trace *trace, const struct cursor *pieces, size_t count, struct error *err)
{
	struct scan start = {.bytes = pieces->at, .size = MIN(pieces->left, FOREIGN_TEST_BYTES)};
	struct scan scan = {.trace = trace, .bytes = pieces->at, .size = pieces->left};
	if (!check_file_header(&start, err) || !load_schema(&scan, err))
		return false;
	for (size_t i = 0; i < count; i++) {
		scan.bytes = pieces[i].at;
		trace->size_bytes += scan.size = pieces[i].left;
		list_chunks(&scan, i ? 0 : sizeof(struct file_header));
	}
	trace->private->stored_bytes = trace->size_bytes;
	return check_claims(trace, err);
}

static bool map_file(struct trace *trace, int fd, size_t size, struct error *err)
{
	void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (mapping == MAP_FAILED)
		return fail_os(err, "mapping it");
	if (trace->private->mapping)
		munmap(trace->private->mapping, trace->private->mapped_bytes);
	trace->private->mapping = mapping;
	trace->private->mapped_bytes = size;
	return true;
}

static bool is_foreign(const struct trace *trace, const void *bytes, size_t size)
{
	const struct converter *converter = trace->private->converter;
	return converter && size && memcmp(bytes, FILE_MAGIC, MIN(size, strlen(FILE_MAGIC))) != 0 &&
	       converter->recognises(cursor_over(bytes, size));
}

static bool scan_foreign_file(struct trace *trace, const void *bytes, size_t size, struct error *err)
{
	const struct converter *converter = trace->private->converter;
	SCOPED(fd) int fd = memfd_create("trace", MFD_CLOEXEC);
	if (fd < 0)
		return fail_os(err, "making room for its events");
	if (!converter->convert(converter->context, cursor_over(bytes, size), fd, err))
		return false;
	buffer_cleanup(&trace->private->piped);
	size_t made_bytes = lseek(fd, 0, SEEK_END);
	if (!map_file(trace, fd, made_bytes, err) ||
	    !scan_trace(trace, &(struct cursor){trace->private->mapping, made_bytes}, 1, err))
		return false;
	trace->size_bytes = size;
	return true;
}

static bool scan_any_file(struct trace *trace, const void *bytes, size_t size, struct error *err)
{
	if (is_foreign(trace, bytes, size))
		return scan_foreign_file(trace, bytes, size, err);
	if (!circle_is(bytes, size))
		return scan_trace(trace, &(struct cursor){bytes, size}, 1, err);
	SCOPED(segment_set) struct segment_set set = {0};
	SCOPED(fd) int fd = memfd_create("trace", MFD_CLOEXEC);
	struct merge_result merged;
	if (!segment_set_add_circle(&set, bytes, size, UINT64_MAX, err) ||
	    !trace_merge(set.sources.items, set.sources.count, &(struct merge_options){0}, fd, &merged, err) ||
	    !map_file(trace, fd, merged.size_bytes, err) ||
	    !scan_trace(trace, &(struct cursor){trace->private->mapping, merged.size_bytes}, 1, err))
		return false;
	trace->finished = set.traces.items[set.traces.count - 1]->finished;
	trace->size_bytes = size;
	return true;
}

static struct trace *trace_create(void)
{
	struct trace *trace = mem_zalloc(sizeof(*trace));
	trace->private = mem_zalloc(sizeof(*trace->private));
	return trace;
}

bool trace_open_memory(const void *bytes, size_t size, struct trace **trace_out, struct error *err)
{
	return trace_open_pieces(&(struct cursor){bytes, size}, 1, trace_out, err);
}

bool trace_open_pieces(const struct cursor *pieces, size_t count, struct trace **trace_out, struct error *err)
{
	SCOPED(trace) struct trace *trace = trace_create();
	if (!scan_trace(trace, pieces, count, err))
		return false;
	*trace_out = MOVE(trace);
	return true;
}

static bool scan_stream(struct trace *trace, int fd, struct error *err)
{
	struct buffer *piped = &trace->private->piped;
	// The first part tells a foreign stream, which may have no end.
	if (!file_read_rest(fd, piped, FOREIGN_TEST_BYTES) && errno != EFBIG)
		return fail(err, "%s", strerror(errno));
	if (!is_foreign(trace, piped->items, piped->count) &&
	    !check_file_header(&(struct scan){.bytes = (uint8_t *)piped->items, .size = piped->count}, err))
		return false;
	if (!file_read_rest(fd, piped, MOST_PIPED_BYTES))
		return fail_os(err, "taking up to 4 GiB from a pipe");
	return scan_any_file(trace, piped->items, piped->count, err);
}

static bool scan_file(struct trace *trace, int fd, struct error *err)
{
	struct stat status;
	if (fstat(fd, &status) || !S_ISREG(status.st_mode) || !status.st_size)
		return scan_stream(trace, fd, err);
	return map_file(trace, fd, status.st_size, err) &&
	       scan_any_file(trace, trace->private->mapping, status.st_size, err);
}

bool trace_open(const char *path, struct trace **trace_out, struct error *err)
{
	return trace_open_with(path, NULL, trace_out, err);
}

bool trace_open_memory_with(struct cursor bytes, const struct converter *converter, struct trace **trace_out,
                            struct error *err)
{
	SCOPED(trace) struct trace *trace = trace_create();
	trace->private->converter = converter;
	if (!scan_any_file(trace, bytes.at, bytes.left, err))
		return false;
	*trace_out = MOVE(trace);
	return true;
}

bool trace_open_with(const char *path, const struct converter *converter, struct trace **trace_out, struct error *err)
{
	SCOPED(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail_os(err, "opening %s", path);
	SCOPED(trace) struct trace *trace = trace_create();
	trace->private->converter = converter;
	if (!scan_file(trace, fd, err))
		return fail_while(err, "reading %s", path);
	*trace_out = MOVE(trace);
	return true;
}

int trace_chunk_id(const struct trace_chunk *chunk)
{
	return chunk->stored->id;
}

size_t trace_id_limit(const struct trace *trace, enum event_id id)
{
	uint64_t gone = 0;
	VEC_FOR(damage, &trace->damage)
		if (!damage->event || !strcmp(damage->event, event_types[id].name))
			gone += damage->event ? damage->row_count : CHUNK_MOST_ROWS + 4 * damage->size_bytes;
	gone = MIN(gone, CHUNK_MOST_ROWS + 4 * trace->size_bytes);
	return MIN(2 + trace->row_counts[id] + gone, INT32_MAX);
}

uint32_t trace_damage_affects(const struct trace_damage *damage)
{
	for (unsigned id = 0; damage->event && id < EVENT_COUNT; id++)
		if (!strcmp(event_types[id].name, damage->event))
			return event_types[id].affects;
	return damage->event ? 0 : UINT32_MAX;
}

void trace_close(struct trace *trace)
{
	if (trace->private->mapping)
		munmap(trace->private->mapping, trace->private->mapped_bytes);
	buffer_cleanup(&trace->private->piped);
	arena_cleanup(&trace->private->arena);
	free(trace->private);
	vec_free(&trace->chunks);
	vec_free(&trace->damage);
	free(trace);
}
