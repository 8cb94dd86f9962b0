#include "trace/segments.h"

#include "trace/circle.h"

static void add(struct segment_set *set, struct trace *trace)
{
	vec_push(&set->traces, trace);
	vec_push(&set->sources, (struct merge_source){trace, "a segment of the recording"});
}

bool segment_set_add(struct segment_set *set, const void *bytes, size_t size, struct error *err)
{
	struct trace *trace;
	if (!trace_open_memory(bytes, size, &trace, err))
		return false;
	add(set, trace);
	return true;
}

bool segment_set_add_circle(struct segment_set *set, const void *bytes, size_t size, uint64_t last, struct error *err)
{
	enum {
		MOST_SEGMENTS = 4096
	};
	SCOPED(circle_segments) struct circle_segments segments = {0};
	circle_read(bytes, size, &segments);
	if (segments.count > MOST_SEGMENTS)
		return fail(err, "it has over %d segments", MOST_SEGMENTS);
	VEC_FOR(segment, &segments) {
		SCOPED(trace) struct trace *trace = NULL;
		if (segment->number <= last &&
		    trace_open_pieces(segment->pieces.items, segment->pieces.count, &trace, err) &&
		    trace->row_counts[EVENT_fact])
			add(set, MOVE(trace));
	}
	return set->traces.count || fail(err, "it is a circular file with no whole beginning of a recording in it");
}

bool segment_set_extend(struct segment_set *set, const void *bytes, size_t size, struct error *err)
{
	struct trace *newest = set->traces.items[set->traces.count - 1], *extra;
	if (!trace_open_memory(bytes, size, &extra, err))
		return false;
	vec_push(&set->traces, extra);
	VEC_FOR(chunk, &extra->chunks)
		vec_push(&newest->chunks, *chunk);
	for (int id = 0; id < EVENT_COUNT; id++)
		newest->row_counts[id] += extra->row_counts[id];
	return true;
}

void segment_set_cleanup(struct segment_set *set)
{
	VEC_FOR(trace, &set->traces)
		trace_close(*trace);
	vec_free(&set->traces);
	vec_free(&set->sources);
}
