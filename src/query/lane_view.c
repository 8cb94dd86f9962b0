#include "query/lane_view.h"

enum {
	MOST_LEVELS = 16,
	BUCKETS_PER_ROW = 4, // a lane with more rows than this allows is drawn by bucket
	BLUR_BUCKETS = 2
};

// Goes down a lane's pyramid, to the nodes and spans that touch a range.
struct descent {
	const struct lanes *lanes;
	const struct lane *lane;
	struct range range;
	int64_t blur_ns; // a node that is shorter is taken whole
	void (*on_node)(struct descent *descent, const struct lane_node *node);
	void (*on_span)(struct descent *descent, struct span span);
	void *context;
	size_t rows_left; // it stops when it has reached more rows than this

	const struct lane_node *levels[MOST_LEVELS];
	uint32_t level_sizes[MOST_LEVELS];
	// The rows of leaves are read many at a time, so that their cache misses overlap.
	uint32_t events[STRIP_ROWS], event_count;
};

static void read_events(struct descent *descent)
{
	const struct lanes *lanes = descent->lanes;
	struct rows rows = {lanes->groups.rows.model, lanes->groups.rows.table, .ids = descent->events};
	uint32_t count = EXCHANGE(descent->event_count, 0);
	int64_t starts[MOST_STATES][STRIP_ROWS], lengths[MOST_STATES][STRIP_ROWS];
	for (unsigned state = 0; state < lanes->state_count; state++)
		lanes_read_state(lanes, &rows, state, 0, count, starts[state], lengths[state]);
	for (uint32_t i = 0; i < count; i++) {
		for (unsigned state = 0; state < lanes->state_count; state++) {
			int64_t start_ns = starts[state][i], length_ns = lengths[state][i];
			if (start_ns != MISSING &&
			    zone_touches((struct zone){start_ns, start_ns + MAX(length_ns - 1, 0)}, descent->range))
				descent->on_span(descent,
				                 (struct span){start_ns, start_ns + length_ns, rows.ids[i], state});
		}
	}
}

static bool add_leaf(struct descent *descent, uint32_t leaf)
{
	const struct lane *lane = descent->lane;
	uint32_t count = MIN(LEAF_ROWS, lane->count - leaf * LEAF_ROWS);
	if (count > descent->rows_left)
		return false;
	descent->rows_left -= count;
	if (!descent->on_span)
		return true;
	if (descent->event_count + count > STRIP_ROWS)
		read_events(descent);
	memcpy(descent->events + descent->event_count, descent->lanes->events + lane->first + leaf * LEAF_ROWS,
	       count * sizeof(uint32_t));
	descent->event_count += count;
	return true;
}

static bool visit(struct descent *descent, unsigned level, uint32_t first, uint32_t end)
{
	for (uint32_t index = first; index < MIN(end, descent->level_sizes[level]); index++) {
		const struct lane_node *node = &descent->levels[level][index];
		if (!zone_touches(node->zone, descent->range))
			continue;
		if (node->zone.last_ns - node->zone.first_ns < descent->blur_ns)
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
	descent->levels[0] = &descent->lanes->nodes[descent->lane->first_node];
	descent->level_sizes[0] = nodes_above(descent->lane->count, LEAF_ROWS);
	for (; descent->level_sizes[top] > 1; top++) {
		descent->levels[top + 1] = descent->levels[top] + descent->level_sizes[top];
		descent->level_sizes[top + 1] = nodes_above(descent->level_sizes[top], NODE_FANOUT);
	}
	if (!visit(descent, top, 0, 1))
		return false;
	read_events(descent);
	return true;
}

static void keep_span(struct descent *descent, struct span span)
{
	struct lane_view *view = descent->context;
	vec_push(&view->spans, span);
}

struct canvas {
	struct buckets buckets;
	struct lane_view *view;
	float *main_ns; // by bucket: how much of it the main event, or its node, covers
};

// Covers the share `density` of a zone.
static inline void paint(const struct descent *descent, struct zone zone, unsigned state, float density, uint32_t event)
{
	const struct canvas *canvas = descent->context;
	unsigned shift = canvas->buckets.shift;
	float *covered_ns = canvas->view->covered_ns + state * canvas->buckets.count;
	int64_t from = MAX(zone.first_ns, descent->range.from_ns) - descent->range.from_ns;
	int64_t to = MIN(zone.last_ns + 1, descent->range.to_ns) - descent->range.from_ns;
	for (int64_t bucket = from >> shift; from < to; from = ++bucket << shift) {
		float length_ns = density * (float)(MIN(to, (bucket + 1) << shift) - from);
		covered_ns[bucket] += length_ns;
		if (length_ns > canvas->main_ns[bucket]) {
			canvas->main_ns[bucket] = length_ns;
			canvas->view->main_events[bucket] = event;
		}
	}
}

static void paint_node(struct descent *descent, const struct lane_node *node)
{
	float per_ns = 1 / (float)(node->zone.last_ns - node->zone.first_ns + 1);
	for (unsigned state = 0; state < descent->lanes->state_count; state++)
		paint(descent, node->zone, state, node->lengths_ns[state] * per_ns, node->main_event);
}

static void paint_span(struct descent *descent, struct span span)
{
	paint(descent, (struct zone){span.start_ns, MAX(span.end_ns - 1, span.start_ns)}, span.state, 1, span.event);
}

void lane_view_read(const struct lanes *lanes, const struct lane *lane, struct buckets buckets, struct lane_view *view)
{
	struct range range = buckets_range(buckets);
	// A leaf at each end may have just one row in the range.
	size_t most_rows = buckets.count / BUCKETS_PER_ROW + 2 * LEAF_ROWS;
	if (descend(&(struct descent){lanes, lane, range, .rows_left = most_rows})) {
		descend(&(struct descent){lanes, lane, range, 0, NULL, keep_span, view, most_rows});
		return;
	}
	view->covered_ns = mem_zarray(lanes->state_count * buckets.count, sizeof(*view->covered_ns));
	view->main_events = memset(mem_alloc(buckets.count * sizeof(uint32_t)), 0xff, buckets.count * sizeof(uint32_t));
	SCOPED(mem) float *main_ns = mem_zarray(buckets.count, sizeof(*main_ns));
	struct canvas canvas = {buckets, view, main_ns};
	descend(&(struct descent){lanes, lane, range, (int64_t)BLUR_BUCKETS << buckets.shift, paint_node, paint_span,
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

static void approach(struct descent *descent, struct span span)
{
	struct nearest *nearest = descent->context;
	int64_t last_ns = MAX(span.end_ns - 1, span.start_ns);
	int64_t distance_ns = MAX(MAX(span.start_ns - nearest->time_ns, nearest->time_ns - last_ns), 0);
	if (distance_ns < nearest->distance_ns)
		*nearest = (struct nearest){nearest->time_ns, distance_ns, span.event};
}

uint32_t lane_pick(const struct lanes *lanes, const struct lane *lane, int64_t time_ns, int64_t slack_ns)
{
	struct nearest nearest = {time_ns, INT64_MAX, NO_EVENT};
	// The search widens in steps, so that a dense lane is not read far beyond its nearest span.
	for (int64_t reach_ns = 0;; reach_ns = reach_ns > slack_ns / 8 ? slack_ns : MIN(8 * reach_ns + 1, slack_ns)) {
		struct range range = {time_ns - reach_ns, time_ns + reach_ns + 1};
		descend(&(struct descent){lanes, lane, range, 0, NULL, approach, &nearest, SIZE_MAX});
		if (nearest.event != NO_EVENT || reach_ns == slack_ns)
			return nearest.event;
	}
}
