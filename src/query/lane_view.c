#include "query/lane_view.h"

enum {
	MOST_LEVELS = 16,
	BUCKETS_PER_ROW = 4, // a lane with more rows than this allows is drawn by bucket
	BLUR_BUCKETS = 2
};

// The rows of leaves are read many at a time, so that their cache misses overlap.
struct batch {
	uint32_t count, events[STRIP_ROWS];
	int64_t starts[MOST_STATES][STRIP_ROWS], lengths[MOST_STATES][STRIP_ROWS];
};

// Goes down a lane's pyramid, to the nodes and rows that touch a range.
struct descent {
	const struct lanes *lanes;
	const struct lane *lane;
	struct range range;
	int64_t blur_ns; // a node that is shorter is taken whole
	void (*on_node)(struct descent *descent, const struct lane_node *node);
	void (*on_rows)(struct descent *descent, const struct batch *batch); // may be given spans outside the range
	void *context;
	size_t rows_left; // it stops when it has reached more rows than this

	const struct lane_node *levels[MOST_LEVELS];
	uint32_t level_sizes[MOST_LEVELS];
	struct batch *batch;
};

static void read_batch(struct descent *descent)
{
	const struct lanes *lanes = descent->lanes;
	struct batch *batch = descent->batch;
	struct rows rows = {lanes->groups.rows.model, lanes->groups.rows.table, .ids = batch->events};
	for (unsigned state = 0; state < lanes->state_count; state++)
		lanes_read_state(lanes, &rows, state, 0, batch->count, batch->starts[state], batch->lengths[state]);
	descent->on_rows(descent, batch);
	batch->count = 0;
}

// That of a state which the row is never in touches no range.
static inline struct zone zone_of(const struct batch *batch, unsigned state, uint32_t row)
{
	int64_t start_ns = batch->starts[state][row];
	return (struct zone){start_ns, start_ns + MAX(batch->lengths[state][row], 1) - 1};
}

static bool add_leaf(struct descent *descent, uint32_t leaf)
{
	const struct lane *lane = descent->lane;
	uint32_t count = MIN(LEAF_ROWS, lane->count - leaf * LEAF_ROWS);
	if (count > descent->rows_left)
		return false;
	descent->rows_left -= count;
	if (!descent->on_rows)
		return true;
	struct batch *batch = descent->batch;
	if (batch->count + count > STRIP_ROWS)
		read_batch(descent);
	memcpy(batch->events + batch->count, descent->lanes->events + lane->first + leaf * LEAF_ROWS,
	       count * sizeof(uint32_t));
	batch->count += count;
	return true;
}

static bool visit(struct descent *descent, unsigned level, uint32_t first, uint32_t end)
{
	for (uint32_t index = first; index < MIN(end, descent->level_sizes[level]); index++) {
		const struct lane_node *node = &descent->levels[level][index];
		if (!zone_touches(node->zone, descent->range))
			continue;
		if (descent->on_node && node->zone.last_ns - node->zone.first_ns < descent->blur_ns)
			descent->on_node(descent, node);
		else if (!(level ? visit(descent, level - 1, index * NODE_FANOUT, (index + 1) * NODE_FANOUT)
		                 : add_leaf(descent, index)))
			return false;
	}
	return true;
}

// False if it ran out of rows.
static bool descend(struct descent *descent)
{
	unsigned top = 0;
	descent->levels[0] = lanes_pyramid(descent->lanes, descent->lane);
	descent->level_sizes[0] = nodes_above(descent->lane->count, LEAF_ROWS);
	for (; descent->level_sizes[top] > 1; top++) {
		descent->levels[top + 1] = descent->levels[top] + descent->level_sizes[top];
		descent->level_sizes[top + 1] = nodes_above(descent->level_sizes[top], NODE_FANOUT);
	}
	struct batch batch;
	batch.count = 0;
	descent->batch = &batch;
	bool done = visit(descent, top, 0, 1);
	if (batch.count)
		read_batch(descent);
	descent->batch = NULL;
	return done;
}

static void keep_spans(struct descent *descent, const struct batch *batch)
{
	struct lane_view *view = descent->context;
	for (uint32_t row = 0; row < batch->count; row++) {
		for (unsigned state = 0; state < descent->lanes->state_count; state++) {
			struct zone zone = zone_of(batch, state, row);
			if (zone_touches(zone, descent->range))
				vec_push(&view->spans,
				         (struct span){zone.first_ns, zone.first_ns + batch->lengths[state][row],
				                       batch->events[row], state});
		}
	}
}

struct canvas {
	struct range range;
	unsigned shift;
	uint32_t count;
	float *covered_ns;
	uint32_t *main_events; // NULL if the graph has no labels
	float *main_ns;        // by bucket: how much of it the main event, or its node, covers
};

// Covers the share `density` of a zone.
static inline void paint(struct canvas canvas, struct zone zone, unsigned state, float density, uint32_t event)
{
	if (!zone_touches(zone, canvas.range))
		return;
	float *covered_ns = canvas.covered_ns + state * canvas.count;
	int64_t from = MAX(zone.first_ns, canvas.range.from_ns) - canvas.range.from_ns;
	int64_t to = MIN(zone.last_ns + 1, canvas.range.to_ns) - canvas.range.from_ns;
	for (int64_t bucket = from >> canvas.shift; from < to; from = ++bucket << canvas.shift) {
		float length_ns = density * (float)(MIN(to, (bucket + 1) << canvas.shift) - from);
		covered_ns[bucket] += length_ns;
		if (canvas.main_events && length_ns > canvas.main_ns[bucket]) {
			canvas.main_ns[bucket] = length_ns;
			canvas.main_events[bucket] = event;
		}
	}
}

static void paint_node(struct descent *descent, const struct lane_node *node)
{
	struct canvas canvas = *(const struct canvas *)descent->context;
	float per_ns = 1 / (float)(node->zone.last_ns - node->zone.first_ns + 1);
	for (unsigned state = 0; state < descent->lanes->state_count; state++)
		paint(canvas, node->zone, state, node->lengths_ns[state] * per_ns, node->main_event);
}

static void paint_rows(struct descent *descent, const struct batch *batch)
{
	struct canvas canvas = *(const struct canvas *)descent->context;
	for (unsigned state = 0; state < descent->lanes->state_count; state++)
		for (uint32_t row = 0; row < batch->count; row++)
			paint(canvas, zone_of(batch, state, row), state, 1, batch->events[row]);
}

void lane_view_read(const struct lanes *lanes, const struct lane *lane, struct buckets buckets, struct lane_view *view)
{
	struct range range = buckets_range(buckets);
	// A leaf at each end may have just one row in the range.
	size_t most_rows = buckets.count / BUCKETS_PER_ROW + 2 * LEAF_ROWS;
	if (descend(&(struct descent){lanes, lane, range, .rows_left = most_rows})) {
		descend(&(struct descent){lanes, lane, range, 0, NULL, keep_spans, view, most_rows});
		return;
	}
	view->covered_ns = mem_zarray(lanes->state_count * buckets.count, sizeof(*view->covered_ns));
	if (lanes->label >= 0)
		view->main_events =
		        memset(mem_alloc(buckets.count * sizeof(uint32_t)), 0xff, buckets.count * sizeof(uint32_t));
	SCOPED(mem) float *main_ns = mem_zarray(buckets.count, sizeof(*main_ns));
	struct canvas canvas = {range, buckets.shift, buckets.count, view->covered_ns, view->main_events, main_ns};
	descend(&(struct descent){lanes, lane, range, (int64_t)BLUR_BUCKETS << buckets.shift, paint_node, paint_rows,
	                          &canvas, SIZE_MAX});
}

void lane_view_cleanup(struct lane_view *view)
{
	vec_free(&view->spans);
	free(view->covered_ns);
	free(view->main_events);
}

struct nearest {
	int64_t time_ns, distance_ns;
	uint32_t event;
};

static void approach(struct descent *descent, const struct batch *batch)
{
	struct nearest *nearest = descent->context;
	for (unsigned state = 0; state < descent->lanes->state_count; state++) {
		for (uint32_t row = 0; row < batch->count; row++) {
			struct zone zone = zone_of(batch, state, row);
			if (!zone_touches(zone, descent->range))
				continue;
			int64_t distance_ns =
			        MAX(MAX(zone.first_ns - nearest->time_ns, nearest->time_ns - zone.last_ns), 0);
			if (distance_ns < nearest->distance_ns)
				*nearest = (struct nearest){nearest->time_ns, distance_ns, batch->events[row]};
		}
	}
}

uint32_t lane_pick(const struct lanes *lanes, const struct lane *lane, int64_t time_ns, int64_t slack_ns)
{
	struct nearest nearest = {time_ns, INT64_MAX, NO_EVENT};
	// The search widens in steps, so that a dense lane is not read far beyond its nearest span.
	for (int64_t reach_ns = 0;; reach_ns = reach_ns > slack_ns / 8 ? slack_ns : MIN(8 * reach_ns + 1, slack_ns)) {
		struct range range = {MAX(time_ns - reach_ns, 0), time_ns + reach_ns + 1};
		descend(&(struct descent){lanes, lane, range, 0, NULL, approach, &nearest, SIZE_MAX});
		if (nearest.event != NO_EVENT || reach_ns == slack_ns)
			return nearest.event;
	}
}
