#include "query/lanes.h"

#include "base/bulk.h"
#include "query/order.h"

void lanes_read_state(const struct lanes *lanes, const struct rows *rows, unsigned state, uint32_t first,
                      uint32_t count, int64_t *starts_out, int64_t *lengths_out)
{
	if (lanes->durations[state] < 0) {
		rows_read_spans(rows, first, count, starts_out, lengths_out);
		for (uint32_t i = 0; i < count; i++)
			lengths_out[i] = starts_out[i] == MISSING
			                         ? 0
			                         : MAX(MIN(lengths_out[i], rows->model->end_ns) - starts_out[i], 0);
		return;
	}
	durations_read(rows, lanes->durations[state], first, count, starts_out, lengths_out);
	// Only a row that is all there is to a lane, such as a gap, is worth drawing when it takes no time.
	for (uint32_t i = 0; lanes->groups.keys.count && i < count; i++)
		starts_out[i] = lengths_out[i] ? starts_out[i] : MISSING;
}

static uint32_t count_nodes(uint32_t row_count)
{
	uint32_t level = nodes_above(row_count, LEAF_ROWS), count = level;
	while (level > 1)
		count += level = nodes_above(level, NODE_FANOUT);
	return count;
}

// Returns the lanes by slot, with room for their rows and no rows yet.
static struct lane *lay_lanes(struct lanes *lanes)
{
	const struct grouping *grouping = &lanes->groups.grouping;
	SCOPED(mem) uint32_t *starts = slot_starts(grouping);
	struct lane *by_slot = mem_zarray(grouping->slot_count, sizeof(*by_slot));
	for (uint32_t slot = 0; slot < grouping->slot_count; slot++) {
		by_slot[slot] = (struct lane){slot, starts[slot]};
		lanes->node_count += count_nodes(starts[slot + 1] - starts[slot]);
	}
	lanes->events = bulk_array(grouping->rows->count, sizeof(*lanes->events));
	lanes->pyramids = mem_zarray(grouping->slot_count, sizeof(*lanes->pyramids));
	return by_slot;
}

// Also adds up each lane's work, which is its time in the last state.
static void deal_block(struct lanes *lanes, uint32_t first, struct lane *by_slot, int64_t *work_by_slot)
{
	const struct rows *rows = &lanes->groups.rows;
	uint32_t count = MIN(BLOCK_ROWS, rows->count - first), scratch[BLOCK_ROWS];
	const uint32_t *slots = grouping_slots(&lanes->groups.grouping, first, count, scratch);
	int64_t starts[BLOCK_ROWS], lengths[BLOCK_ROWS];
	lanes_read_state(lanes, rows, lanes->state_count - 1, first, count, starts, lengths);
	for (uint32_t i = 0; i < count; i++) {
		struct lane *lane = &by_slot[slots[i]];
		lanes->events[lane->first + lane->count++] = rows_id(rows, first + i);
		int64_t work_ns = starts[i] == MISSING ? 0 : MAX(lengths[i], 1);
		work_by_slot[slots[i]] = add_saturating(work_by_slot[slots[i]], work_ns);
	}
}

// Of at most STRIP_ROWS events.
static void fill_leaves(const struct lanes *lanes, uint32_t *events, uint32_t count, struct lane_node *leaves)
{
	struct rows rows = {lanes->groups.rows.model, lanes->groups.rows.table, .ids = events};
	int64_t starts[MOST_STATES][STRIP_ROWS], lengths[MOST_STATES][STRIP_ROWS];
	for (unsigned state = 0; state < lanes->state_count; state++)
		lanes_read_state(lanes, &rows, state, 0, count, starts[state], lengths[state]);
	for (uint32_t first = 0; first < count; first += LEAF_ROWS) {
		struct lane_node leaf = {ZONE_EMPTY};
		int64_t longest_ns = -1;
		for (unsigned state = 0; state < lanes->state_count; state++) {
			for (uint32_t i = first; i < MIN(first + LEAF_ROWS, count); i++) {
				int64_t start_ns = starts[state][i], length_ns = lengths[state][i];
				if (start_ns == MISSING)
					continue;
				zone_add(&leaf.zone, start_ns, start_ns + MAX(length_ns - 1, 0));
				leaf.lengths_ns[state] += (float)MAX(length_ns, 1);
				leaf.main_event = length_ns > longest_ns ? events[i] : leaf.main_event;
				longest_ns = MAX(longest_ns, length_ns);
			}
		}
		*leaves++ = leaf;
	}
}

static struct lane_node join_nodes(const struct lane_node *children, uint32_t count)
{
	struct lane_node node = {ZONE_EMPTY};
	float longest_ns = -1;
	for (const struct lane_node *child = children; child < children + count; child++) {
		zone_add(&node.zone, child->zone.first_ns, child->zone.last_ns);
		float length_ns = 0;
		for (unsigned state = 0; state < MOST_STATES; state++) {
			node.lengths_ns[state] += child->lengths_ns[state];
			length_ns += child->lengths_ns[state];
		}
		node.main_event = length_ns > longest_ns ? child->main_event : node.main_event;
		longest_ns = MAX(longest_ns, length_ns);
	}
	return node;
}

static struct lane_node *raise_pyramid(const struct lanes *lanes, const struct lane *lane)
{
	struct lane_node *nodes = mem_zarray(count_nodes(lane->count), sizeof(*nodes)), *level = nodes;
	for (uint32_t first = 0; first < lane->count; first += STRIP_ROWS)
		fill_leaves(lanes, lanes->events + lane->first + first, MIN(STRIP_ROWS, lane->count - first),
		            nodes + first / LEAF_ROWS);
	for (uint32_t count = nodes_above(lane->count, LEAF_ROWS); count > 1; count = nodes_above(count, NODE_FANOUT)) {
		for (uint32_t i = 0; i < count; i += NODE_FANOUT)
			level[count + i / NODE_FANOUT] = join_nodes(level + i, MIN(NODE_FANOUT, count - i));
		level += count;
	}
	return nodes;
}

// Threads that want the same one at once each raise it, and the first to finish wins.
const struct lane_node *lanes_pyramid(const struct lanes *lanes, const struct lane *lane)
{
	struct lane_node *held = lanes->pyramids[lane->slot];
	if (held)
		return held;
	SCOPED(mem) struct lane_node *raised = raise_pyramid(lanes, lane);
	return atomic_compare_exchange_strong(&lanes->pyramids[lane->slot], &held, raised) ? MOVE(raised) : held;
}

static int64_t first_ns_of(const struct lanes *lanes, const struct lane *lane)
{
	return lanes_pyramid(lanes, lane)[count_nodes(lane->count) - 1].zone.first_ns;
}

struct ranking {
	const struct lanes *lanes;
	const struct lane *by_slot;
	const int64_t *work_by_slot;
};

// Source 0 is what the graph's order goes by, and the others are the keys.
static int64_t get_rank(const void *context, unsigned source, uint32_t slot)
{
	const struct ranking *ranking = context;
	const struct lanes *lanes = ranking->lanes;
	if (source)
		return groups_step(&lanes->groups, slot, source - 1).value;
	if (lanes->graph->order == LANES_BY_WORK)
		return -ranking->work_by_slot[slot];
	return lanes->graph->order == LANES_BY_START ? first_ns_of(lanes, &ranking->by_slot[slot]) : 0;
}

static void order_lanes(struct lanes *lanes, const struct lane *by_slot, const int64_t *work_by_slot)
{
	const struct groups *groups = &lanes->groups;
	SCOPED(vec) VEC(uint32_t) slots = {0};
	for (uint32_t slot = 0; slot < groups->grouping.slot_count; slot++)
		if (work_by_slot[slot] || (by_slot[slot].count && first_ns_of(lanes, &by_slot[slot]) != INT64_MAX))
			vec_push(&slots, slot);
	SCOPED(vec) VEC(struct sort_key) keys = {0};
	vec_push(&keys, (struct sort_key){TYPE_NUMBER});
	VEC_FOR(key, &groups->keys)
		vec_push(&keys, (struct sort_key){rows_type(&groups->rows, key->aggregate.column), false, keys.count});
	order_sort(&(struct order){groups->rows.model, keys.items, keys.count, get_rank,
	                           &(struct ranking){lanes, by_slot, work_by_slot}},
	           slots.items, slots.count, 0);

	int target = column_decl_index(groups->rows.table->decl, lanes->graph->link.to);
	VEC_FOR(slot, &slots) {
		vec_push(&lanes->all, by_slot[*slot]);
		int64_t name = target < 0 ? MISSING : grouping_key(&groups->grouping, *slot, target);
		if (name != MISSING)
			*idmap_slot(&lanes->by_link, name) = lanes->all.count;
	}
}

bool lanes_create(const struct rows *rows, const struct graph_decl *graph, struct lanes **lanes_out, struct error *err)
{
	const struct table_decl *decl = rows->table->decl;
	SCOPED(lanes) struct lanes *lanes = mem_zalloc(sizeof(*lanes));
	if (!groups_init(&lanes->groups, rows, graph->group, err))
		return false;
	lanes->graph = graph;
	lanes->label = column_decl_index(decl, graph->label);
	lanes->link = column_decl_index(decl, graph->link.from);
	for (unsigned state = 0; state < MOST_STATES && graph->states[state].name; state++)
		lanes->durations[lanes->state_count++] = column_decl_index(decl, graph->states[state].duration);

	SCOPED(mem) struct lane *by_slot = lay_lanes(lanes);
	SCOPED(mem) int64_t *work_by_slot = mem_zarray(lanes->groups.grouping.slot_count, sizeof(*work_by_slot));
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS)
		deal_block(lanes, first, by_slot, work_by_slot);
	order_lanes(lanes, by_slot, work_by_slot);
	*lanes_out = MOVE(lanes);
	return true;
}

void lanes_free(struct lanes *lanes)
{
	for (uint32_t slot = 0; lanes->pyramids && slot < lanes->groups.grouping.slot_count; slot++)
		free(lanes->pyramids[slot]);
	free((void *)lanes->pyramids);
	groups_cleanup(&lanes->groups);
	vec_free(&lanes->all);
	free(lanes->events);
	idmap_cleanup(&lanes->by_link);
	free(lanes);
}

size_t lanes_size_bytes(const struct lanes *lanes)
{
	return groups_size_bytes(&lanes->groups) + lanes->groups.rows.count * sizeof(*lanes->events) +
	       lanes->node_count * sizeof(struct lane_node) + lanes->all.count * sizeof(struct lane);
}
