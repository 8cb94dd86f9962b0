// Reads a .wtr file (docs/file-format.md).
//
// Opening checks every chunk's checksum and lists the intact ones; decoding happens chunk by chunk, and field by field,
// on request. A checksum does not make a file honest: ids, times and enumerations in events are whatever the file
// says, and users check them. An open trace never changes, so any thread may decode, each with its own decoder.
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "trace/events.h"

enum {
	CHUNK_MOST_ROWS = 16384
};

struct trace_chunk {
	// An element of event_types[], or, for an event that only a later release knows, a type built from the schema.
	const struct event_type *type;
	uint32_t row_count;
	int64_t first_ns, last_ns; // the least and greatest time; 0 if the event has none
	uint64_t offset;           // in the file
	const struct stored_type *stored;
	const uint8_t *payload;
	uint32_t payload_bytes;
};

// A part of the file that could not be read.
struct trace_damage {
	uint64_t offset, size_bytes;
	int64_t from_ns, to_ns; // events in this stretch may be missing
	const char *event;      // which kind, if its chunk's header survived; else NULL
	uint32_t row_count;     // how many, likewise; else 0
};

struct trace {
	VEC(struct trace_chunk) chunks; // in file order, which within one type is the order of adding
	VEC(struct trace_damage) damage;
	uint64_t row_counts[EVENT_COUNT];
	uint64_t event_count; // rows of the counted types
	int64_t duration_ns;  // the greatest time in any intact chunk
	uint64_t size_bytes;
	bool finished; // it has its closing chunk; otherwise the recorder was killed or the file was cut
	struct trace_private *private;
};

// Fails on a file that is missing, empty, foreign, of a later format, or damaged beyond use. The segments of a circular
// file are merged in memory.
bool trace_open(const char *path, struct trace **trace_out, struct error *err);

// The same over bytes that outlive the trace.
bool trace_open_memory(const void *bytes, size_t size, struct trace **trace_out, struct error *err);

// Turns another tool's file into a trace, which it writes to `fd`.
struct converter {
	bool (*recognises)(struct cursor bytes); // is given at least FOREIGN_TEST_BYTES, or all that there are
	bool (*convert)(const void *context, struct cursor bytes, int fd, struct error *err);
	const void *context;
};
enum {
	FOREIGN_TEST_BYTES = 1 << 20
};

// As the two above, for a file that may be foreign.
bool trace_open_with(const char *path, const struct converter *converter, struct trace **trace_out, struct error *err);
bool trace_open_memory_with(struct cursor bytes, const struct converter *converter, struct trace **trace_out,
                            struct error *err);

// The same for a trace in several parts, each of whole chunks.
bool trace_open_pieces(const struct cursor *pieces, size_t count, struct trace **trace_out, struct error *err);

// An enum event_id, or -1 for a type that only a later release knows.
int trace_chunk_id(const struct trace_chunk *chunk);

// The ids that events of a type define lie below this, if the file is honest.
size_t trace_id_limit(const struct trace *trace, enum event_id id);

// The most rows, and bytes of text, that a file of this size may hold or make its reader build.
uint64_t trace_most_rows(const struct trace *trace);
uint64_t trace_most_text_bytes(const struct trace *trace);

// LOST_ bits.
uint32_t trace_damage_affects(const struct trace_damage *damage);

void trace_close(struct trace *trace);
DEFINE_CLEANUP(trace, trace_close)

struct trace_decoder;
struct trace_decoder *trace_decoder_create(void);
void trace_decoder_free(struct trace_decoder *decoder);
DEFINE_CLEANUP(trace_decoder, trace_decoder_free)

// Decodes one field into `row_count` values of its C type, side by side: the fastest way to read. The field is named by
// its offset in the event's struct, as in `offsetof(struct switch_event, prev)`. One that the file lacks is unknown.
// A TEXT points into the decoder, until its next call.
bool trace_decode_field(struct trace_decoder *decoder, const struct trace_chunk *chunk, size_t field_offset,
                        void *values_out, struct error *err);

// Decodes every field into `row_count` structs, which belong to the decoder until its next call.
bool trace_decode_rows(struct trace_decoder *decoder, const struct trace_chunk *chunk, const void **rows_out,
                       struct error *err);

// The length of all of a chunk's texts, without unpacking them.
uint64_t trace_decode_text_bytes(struct trace_decoder *decoder, const struct trace_chunk *chunk);

// Calls `visit` with each event of one type, in order, until it fails.
bool trace_each(const struct trace *trace, enum event_id id,
                bool (*visit)(void *context, const void *event, struct error *err), void *context, struct error *err);
