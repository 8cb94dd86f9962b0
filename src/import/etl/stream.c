#include "import/etl/stream.h"

#include "base/min_heap.h"
#include "base/parallel.h"

#define MOST_ROOM_BYTES (4ULL << 30)

enum {
	MOST_AHEAD = 16, // buffers of a lane that are expanded at once, on all cores
	MOST_AHEAD_BYTES = 2 << 20,
	PREFETCH_BYTES = 1024,
	CACHE_LINE_BYTES = 64,
};

struct etl_lane {
	struct etl_record record;
	const struct etl_file *file;
	const struct etl_buffer *next, *end;
	size_t most_ahead;
	struct cursor rest;
	bool is_past_header;
	struct {
		struct buffer room;
		struct cursor records;
	} ahead[MOST_AHEAD];
	size_t ahead_count, ahead_used;
};

static void expand(void *context, size_t job, unsigned worker)
{
	(void)worker;
	struct etl_lane *lane = context;
	lane->ahead[job].records = etl_file_records(lane->file, lane->next + job, &lane->ahead[job].room);
}

// Returns what is missing before it.
static enum etl_gap_cause open_next_buffer(struct etl_lane *lane)
{
	if (lane->ahead_used == lane->ahead_count) {
		lane->ahead_used = 0;
		lane->ahead_count = MIN(lane->most_ahead, (size_t)(lane->end - lane->next));
		if (lane->ahead_count > 1)
			parallel_for(lane->ahead_count, expand, lane);
		else
			expand(lane, 0, 0);
	}
	const struct etl_buffer *buffer = lane->next++;
	lane->rest = lane->ahead[lane->ahead_used++].records;
	if (!buffer->is_header && !EXCHANGE(lane->is_past_header, true) && lane->file->has_wrapped)
		return GAP_OVERWRITTEN;
	return buffer->follows_loss ? GAP_DROPPED : GAP_NONE;
}

// Sessions that are merged may have begun long before the header's.
static bool read_record(struct etl_stream *stream, struct etl_lane *lane)
{
	struct etl_record *record = &lane->record;
	while (etl_record_read(&lane->rest, record)) {
		// As much as was just read, since the processor cannot follow this many lanes by itself.
		size_t end = MIN(PREFETCH_BYTES + record->payload.left + CACHE_LINE_BYTES, lane->rest.left);
		for (size_t at = PREFETCH_BYTES; at < end; at += CACHE_LINE_BYTES)
			__builtin_prefetch(lane->rest.at + at);
		record->file = lane->file;
		record->cpu = lane->end[-1].cpu;
		record->time_ns = etl_time_ns(lane->file, record->ticks);
		if (record->time_ns <= lane->file->latest_ns && record->time_ns > -365 * ETL_DAY_NS)
			return true;
		stream->untimely_count++;
	}
	return false;
}

static bool advance(struct etl_stream *stream, struct etl_lane *lane)
{
	struct etl_gap gap = {lane->record.time_ns, ETL_FARTHEST_NS, lane->end[-1].cpu};
	bool has_record;
	while (!(has_record = read_record(stream, lane))) {
		if (lane->rest.failed && !lane->next[-1].is_cut)
			gap.cause = GAP_DAMAGED;
		if (lane->next == lane->end)
			break;
		enum etl_gap_cause cause = open_next_buffer(lane);
		gap.cause = MAX(gap.cause, cause);
	}
	if (has_record)
		gap.end_ns = lane->record.time_ns;
	else if (lane->file->is_cut)
		gap.cause = MAX(gap.cause, GAP_CUT);
	if (gap.cause)
		vec_push(&stream->gaps, gap);
	return has_record;
}

static bool is_before(const struct etl_lane *a, const struct etl_lane *b)
{
	return a->record.time_ns != b->record.time_ns ? a->record.time_ns < b->record.time_ns : a < b;
}

static void sift_down(struct etl_stream *stream, size_t at)
{
	HEAP_SIFT_DOWN(stream->heap.items, stream->heap.count, at, a, b, is_before(a, b));
}

// Returns the most room that they will need.
static uint64_t add_lanes(struct etl_stream *stream, const struct etl_file *file)
{
	uint64_t room_bytes = 0;
	for (size_t first = 0, end; first < file->buffers.count; first = end) {
		const struct etl_buffer *buffers = file->buffers.items;
		uint32_t largest = 0;
		for (end = first; end < file->buffers.count && buffers[end].cpu == buffers[first].cpu; end++)
			largest = MAX(largest, buffers[end].is_compressed ? buffers[end].size : 0);
		size_t most_ahead = largest ? MIN(MAX(MOST_AHEAD_BYTES / largest, 1), MOST_AHEAD) : 1;
		room_bytes += MIN(most_ahead, end - first) * largest;
		vec_push(&stream->lanes,
		         (struct etl_lane){
		                 {.ticks = file->origin_ticks}, file, buffers + first, buffers + end, most_ahead});
	}
	return room_bytes;
}

bool etl_stream_open(struct etl_stream *stream, const struct etl_file *files, size_t count, struct error *err)
{
	uint64_t room_bytes = 0;
	for (size_t i = 0; i < count; i++)
		room_bytes += add_lanes(stream, &files[i]);
	if (room_bytes > MOST_ROOM_BYTES)
		return fail(err, "the buffers of its CPUs would take more than %llu GiB", MOST_ROOM_BYTES >> 30);
	VEC_FOR(lane, &stream->lanes)
		if (advance(stream, lane))
			vec_push(&stream->heap, lane);
	for (size_t at = stream->heap.count / 2; at--;)
		sift_down(stream, at);
	return true;
}

const struct etl_record *etl_stream_next(struct etl_stream *stream)
{
	struct etl_lane **heap = stream->heap.items;
	if (EXCHANGE(stream->has_started, true) && stream->heap.count) {
		if (!advance(stream, heap[0]))
			heap[0] = heap[--stream->heap.count];
		sift_down(stream, 0);
	}
	return stream->heap.count ? &heap[0]->record : NULL;
}

void etl_stream_cleanup(struct etl_stream *stream)
{
	VEC_FOR(lane, &stream->lanes)
		for (size_t i = 0; i < MOST_AHEAD; i++)
			buffer_cleanup(&lane->ahead[i].room);
	vec_free(&stream->lanes);
	vec_free(&stream->heap);
	vec_free(&stream->gaps);
}
