// The rows of a "spans" graph (model/views.h), sorted into a lane for each group.
//
// Each lane has a pyramid of nodes: a leaf sums up a few consecutive rows, and a higher node a few nodes. Reading goes
// down only until a node is about as short as a bucket, so it costs by the bucket however many rows there are. Most
// lanes are never looked at, so a pyramid is raised when it is first needed.
#pragma once

#include <stdatomic.h>

#include "query/timeline.h"

enum {
	LEAF_ROWS = 16,
	NODE_FANOUT = 4
};

struct lane_node {
	struct zone zone;
	float lengths_ns[MOST_STATES]; // summed by state
	uint32_t main_event;           // one of its longest
};

struct lane {
	uint32_t slot;
	uint32_t first, count; // in `events`
};

// Any number of threads may read it.
struct lanes {
	struct groups groups;
	const struct graph_decl *graph;
	unsigned state_count;
	int durations[MOST_STATES], label, link; // columns, or -1
	VEC(struct lane) all;                    // in the graph's order
	uint32_t *events;                        // the table's rows, lane after lane
	_Atomic(struct lane_node *) *pyramids;   // by slot
	size_t node_count;                       // once all are raised
	struct idmap by_link;                    // a lane's index plus 1, by the value that links name it with
};

bool lanes_create(const struct rows *rows, const struct graph_decl *graph, struct lanes **lanes_out, struct error *err);
void lanes_free(struct lanes *lanes);
DEFINE_CLEANUP(lanes, lanes_free)

size_t lanes_size_bytes(const struct lanes *lanes);

// A lane's leaves, and then each higher level.
const struct lane_node *lanes_pyramid(const struct lanes *lanes, const struct lane *lane);

// Where each of at most BLOCK_ROWS rows is in a state. The start is MISSING if it never is.
void lanes_read_state(const struct lanes *lanes, const struct rows *rows, unsigned state, uint32_t first,
                      uint32_t count, int64_t *starts_out, int64_t *lengths_out);

static inline uint32_t nodes_above(uint32_t count, uint32_t fanout)
{
	return (count + fanout - 1) / fanout;
}
