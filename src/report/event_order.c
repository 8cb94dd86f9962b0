// A chunk is a few runs that are each in order, one for each buffer that the recorder drained. So nothing is sorted:
// the runs are merged. Events before the start of the first chunk that is not decoded yet are ready.
#include "report/event_order.h"

#include "base/min_heap.h"
#include "base/parallel.h"
#include "base/search.h"
#include "model/stacks.h"

enum {
	BATCH_ROWS_PER_WORKER = 96 << 10,
	SAMPLE_ROWS = 256,  // slices end at the times of rows this far apart
	SLICE_SAMPLES = 16, // so that a slice's text stays in the cache
	VISIT_ROWS = 64,
};

struct piece {
	const struct trace_chunk *chunk;
	const struct event_source *source;
	int64_t first_ns;
	struct buffer rows;
	struct arena texts;
	size_t run_count; // of those that are not used up
	struct error *failure;
};

struct run {
	int64_t time_ns; // of the row at `at`, while merging
	const char *at, *end;
	size_t row_size;
	struct piece *piece;
};

struct event_order {
	struct model *model;
	enum stack_form stacks;
	int64_t to_ns;
	VEC(struct piece) pieces; // by their first times
	size_t first_new, decoded;
	VEC(struct run) runs;
	VEC(int64_t) bounds_ns; // slice `i` is from bound `i` up to bound `i + 1`
	VEC(struct trace_decoder *) decoders;
	VEC(struct buffer) spare_rows; // fresh memory would cost a page fault for every few hundred events
};

static int64_t time_at(const char *row)
{
	int64_t time_ns;
	memcpy(&time_ns, row, sizeof(time_ns));
	return time_ns;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;
	return a->first_ns != b->first_ns ? COMPARE(a->first_ns, b->first_ns) : COMPARE(a->chunk, b->chunk);
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(time_at(a), time_at(b));
}

// The start of every event that lasts.
struct span_head {
	int64_t time_ns, duration_ns;
};

static int64_t start_of(int64_t time_ns, int64_t duration_ns)
{
	return duration_ns < 0 ? time_ns : time_ns > duration_ns ? time_ns - duration_ns : 0;
}

// A chunk that cannot be decoded fails again when its turn comes.
static void find_first_start(void *context, size_t job, unsigned worker)
{
	struct event_order *order = context;
	struct piece *piece = &order->pieces.items[job];
	if (!piece->source->at_start)
		return;
	size_t count = piece->chunk->row_count;
	SCOPED(mem) int64_t *times = mem_zarray(2 * count + 1, sizeof(*times));
	struct trace_decoder *decoder = order->decoders.items[worker];
	struct error err;
	if (trace_decode_field(decoder, piece->chunk, offsetof(struct span_head, time_ns), times, &err) &&
	    trace_decode_field(decoder, piece->chunk, offsetof(struct span_head, duration_ns), times + count, &err))
		for (size_t row = 0; row < count; row++)
			piece->first_ns = MIN(piece->first_ns, start_of(times[row], times[count + row]));
}

bool event_type_is_ordered(const struct event_type *type)
{
	bool happened = type->counted || type == &event_types[EVENT_lost];
	return happened && type->field_count && type->fields[0].kind == KIND_TIME;
}

struct event_order *event_order_create(struct model *model, const struct event_source *sources, size_t source_count,
                                       struct range range, enum stack_form stacks)
{
	struct event_order *order = mem_alloc(sizeof(*order));
	*order = (struct event_order){model, stacks, range_is_whole(range) ? INT64_MAX : range.to_ns};
	for (unsigned i = 0; i < parallel_width(); i++)
		vec_push(&order->decoders, trace_decoder_create());
	VEC_FOR(chunk, &model->trace->chunks)
		for (size_t i = 0; i < source_count; i++)
			if (sources[i].type == chunk->type && chunk->last_ns >= range.from_ns)
				vec_push(&order->pieces, (struct piece){chunk, &sources[i], chunk->first_ns});
	parallel_for(order->pieces.count, find_first_start, order);
	vec_sort(&order->pieces, compare_pieces);
	order->pieces.count = COUNT_BEFORE(order->pieces.count, i, order->pieces.items[i].first_ns < order->to_ns);
	vec_push(&order->bounds_ns, range.from_ns);
	return order;
}

static void release_piece(struct event_order *order, struct piece *piece)
{
	if (piece->rows.items)
		vec_push(&order->spare_rows, EXCHANGE(piece->rows, (struct buffer){0}));
	free(MOVE(piece->failure));
	arena_cleanup(&piece->texts);
}

void event_order_free(struct event_order *order)
{
	VEC_FOR(piece, &order->pieces)
		release_piece(order, piece);
	VEC_FOR(rows, &order->spare_rows)
		buffer_cleanup(rows);
	vec_free(&order->spare_rows);
	VEC_FOR(decoder, &order->decoders)
		trace_decoder_free(*decoder);
	vec_free(&order->pieces);
	vec_free(&order->runs);
	vec_free(&order->bounds_ns);
	vec_free(&order->decoders);
	free(order);
}

static void keep_text(struct piece *piece, struct string *text)
{
	text->text = arena_text(&piece->texts, text->length ? text->text : "", text->length);
}

static void move_to_starts(struct piece *piece)
{
	size_t size = piece->chunk->type->size;
	for (size_t row = 0; row < piece->chunk->row_count; row++) {
		struct span_head *span = (struct span_head *)(piece->rows.items + row * size);
		span->time_ns = start_of(span->time_ns, span->duration_ns);
	}
	if (piece->chunk->row_count)
		qsort(piece->rows.items, piece->chunk->row_count, size, compare_times);
}

static void decode_piece(void *context, size_t job, unsigned worker)
{
	struct event_order *order = context;
	struct piece *piece = &order->pieces.items[order->first_new + job];
	const struct event_type *type = piece->chunk->type;
	const void *rows;
	struct error err;
	if (!trace_decode_rows(order->decoders.items[worker], piece->chunk, &rows, &err)) {
		piece->failure = mem_copy(&err, sizeof(err));
		return;
	}
	piece->rows.count = 0;
	buffer_add(&piece->rows, rows, (size_t)piece->chunk->row_count * type->size);
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++)
		for (size_t row = 0; field->kind == KIND_TEXT && row < piece->chunk->row_count; row++)
			keep_text(piece, (struct string *)(piece->rows.items + row * type->size + field->offset));
	if (piece->source->at_start)
		move_to_starts(piece);
}

// This can add to the model, so it is not for the workers.
static void resolve_stacks(struct model *model, enum stack_form form, struct piece *piece)
{
	const struct event_type *type = piece->chunk->type;
	for (const struct event_field *field = type->fields; field < type->fields + type->field_count; field++) {
		for (size_t i = 0; field->kind == KIND_STACK && i < piece->chunk->row_count; i++) {
			char *row = piece->rows.items + i * type->size;
			uint32_t *stack = (uint32_t *)(row + field->offset);
			*stack = form == STACKS_AS_PATHS ? stacks_path(model, *stack, time_at(row))
			                                 : stacks_resolve(model, *stack, time_at(row));
		}
	}
}

static void find_runs(struct event_order *order, struct piece *piece)
{
	size_t size = piece->chunk->type->size;
	const char *end = piece->rows.items + piece->chunk->row_count * size;
	for (const char *start = piece->rows.items, *at; start < end; start = at) {
		for (at = start + size; at < end && time_at(at) >= time_at(at - size);)
			at += size;
		vec_push(&order->runs, (struct run){.at = start, .end = at, .row_size = size, .piece = piece});
		piece->run_count++;
	}
}

static bool decode_batch(struct event_order *order, struct error *err)
{
	order->first_new = order->decoded;
	size_t wanted = BATCH_ROWS_PER_WORKER * MIN(parallel_width(), 8U);
	for (size_t rows = 0; order->decoded < order->pieces.count && rows < wanted;) {
		struct piece *piece = &order->pieces.items[order->decoded++];
		rows += piece->chunk->row_count;
		if (order->spare_rows.count)
			piece->rows = order->spare_rows.items[--order->spare_rows.count];
	}
	parallel_for(order->decoded - order->first_new, decode_piece, order);
	for (size_t i = order->first_new; i < order->decoded; i++) {
		struct piece *piece = &order->pieces.items[i];
		if (piece->failure) {
			*err = *piece->failure;
			return false;
		}
		if (order->stacks != STACKS_AS_STORED)
			resolve_stacks(order->model, order->stacks, piece);
		find_runs(order, piece);
	}
	return true;
}

// The run's first row at or after the time.
static const char *seek(const struct run *run, int64_t time_ns)
{
	size_t count = (run->end - run->at) / run->row_size;
	return run->at + COUNT_BEFORE(count, i, time_at(run->at + i * run->row_size) < time_ns) * run->row_size;
}

static void drop_rows_before(struct event_order *order, int64_t time_ns)
{
	size_t kept = 0;
	VEC_FOR(run, &order->runs) {
		run->at = seek(run, time_ns);
		if (run->at < run->end)
			order->runs.items[kept++] = *run;
		else if (!--run->piece->run_count)
			release_piece(order, run->piece);
	}
	order->runs.count = kept;
}

static void cut_slices(struct event_order *order, int64_t from_ns, int64_t to_ns)
{
	SCOPED(vec) VEC(int64_t) samples = {0};
	size_t row = 0;
	VEC_FOR(run, &order->runs) {
		size_t ready = (seek(run, to_ns) - run->at) / run->row_size;
		for (; row < ready; row += SAMPLE_ROWS)
			vec_push(&samples, time_at(run->at + row * run->row_size));
		row -= ready;
	}
	vec_sort(&samples, compare_times);
	order->bounds_ns.count = 0;
	vec_push(&order->bounds_ns, from_ns);
	for (size_t i = SLICE_SAMPLES; i < samples.count; i += SLICE_SAMPLES)
		vec_push(&order->bounds_ns, samples.items[i]);
	vec_push(&order->bounds_ns, to_ns);
}

bool event_order_step(struct event_order *order, size_t *slice_count_out, struct error *err)
{
	*slice_count_out = 0;
	int64_t from_ns = order->bounds_ns.items[order->bounds_ns.count - 1];
	if (from_ns >= order->to_ns)
		return true;
	drop_rows_before(order, from_ns);
	if (!decode_batch(order, err))
		return false;
	drop_rows_before(order, from_ns);
	bool last = order->decoded == order->pieces.count;
	int64_t to_ns = last ? order->to_ns : order->pieces.items[order->decoded].first_ns;
	cut_slices(order, from_ns, MAX(from_ns, to_ns));
	*slice_count_out = order->bounds_ns.count - 1;
	return true;
}

static bool goes_before(const struct run *a, const struct run *b)
{
	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns;
	if (a->piece->source != b->piece->source)
		return a->piece->source < b->piece->source;
	return a->piece != b->piece ? a->piece->chunk < b->piece->chunk : a->at < b->at;
}

static inline void sift_down(struct run **heap, size_t count, size_t at)
{
	HEAP_SIFT_DOWN(heap, count, at, a, b, goes_before(a, b));
}

void event_order_read(const struct event_order *order, size_t slice,
                      void (*visit)(void *context, const struct ordered_event *events, size_t count), void *context)
{
	SCOPED(mem) struct run *parts = mem_zarray(order->runs.count + 1, sizeof(*parts));
	SCOPED(mem) struct run **heap = mem_zarray(order->runs.count + 1, sizeof(*heap));
	size_t count = 0;
	VEC_FOR(run, &order->runs) {
		struct run *part = heap[count] = &parts[count];
		*part = *run;
		part->at = seek(run, order->bounds_ns.items[slice]);
		part->end = seek(run, order->bounds_ns.items[slice + 1]);
		if (part->at < part->end) {
			part->time_ns = time_at(part->at);
			count++;
		}
	}
	for (size_t at = count / 2; at--;)
		sift_down(heap, count, at);

	struct ordered_event events[VISIT_ROWS];
	for (size_t held = 0; count;) {
		struct run *first = heap[0];
		events[held++] = (struct ordered_event){first->at, first->piece->source->context};
		first->at += first->row_size;
		if (first->at < first->end)
			first->time_ns = time_at(first->at);
		else
			heap[0] = heap[--count];
		sift_down(heap, count, 0);
		if (held == VISIT_ROWS || !count)
			visit(context, events, EXCHANGE(held, 0));
	}
}
