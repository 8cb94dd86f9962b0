// The state of reading one Chrome trace (docs/import/text.md). Private to this folder.
//
// Events come in any order and may refer to frames that follow them, so slices and samples are kept until the end.
#pragma once

#include <yajl/yajl_tree.h>

#include "import/cast.h"
#include "import/chrome/records.h"
#include "import/named_frames.h"

// An instant, a whole slice, or one end of a slice.
struct chrome_edge {
	struct event_event event; // with its start as the time, and a node as its stack
	size_t order;
	uint32_t track; // within which beginnings and ends match
	enum {
		EDGE_WHOLE,
		EDGE_BEGIN,
		EDGE_END
	} role;
};

struct chrome_sample {
	int64_t time_ns, weight_ns; // the weight is 0 if the file does not say
	uint32_t thread, node;
	uint32_t profile; // if not 0, the time counts from its start, and the thread is its own
};

// A place in a call tree. Those with no frame, such as a profile's root, do not show.
struct chrome_node {
	uint32_t parent, frame, stack;
	bool is_resolved, is_idle;
};

struct chrome {
	struct import *import;
	struct backlog backlog;
	struct cast cast;
	struct idmap threads; // by pid and tid
	struct strings words; // pids and tids that are not numbers
	struct buffer key;
	uint64_t event_count, invalid_count, ignored_count;

	VEC(struct chrome_edge) edges;
	struct strings tracks;
	struct arena fields;

	struct named_frames frames;
	struct strings node_keys, profile_keys;
	VEC(struct chrome_node) nodes; // by the ids of their keys, and so are the profiles
	VEC(struct chrome_profile {
		int64_t start_ns, elapsed_ns;
		uint32_t thread;
	}) profiles;
	VEC(struct chrome_sample) samples;
};

// chrome.c
uint32_t chrome_thread(struct chrome *chrome, const struct chrome_record *record);

// The id in `pool` of some texts together. Any may be NULL.
uint32_t chrome_key(struct chrome *chrome, struct strings *pool, size_t count, const char *const *texts);
#define CHROME_KEY(chrome, pool, ...) \
	chrome_key(chrome, pool, COUNT_OF(((const char *[]){__VA_ARGS__})), (const char *[]){__VA_ARGS__})

// The record's `args`, or NULL.
yajl_val chrome_args(const struct chrome_record *record);
static inline void json_cleanup(yajl_val *value)
{
	yajl_tree_free(*value);
}

// Each is NULL if there is no such member. The second gives a number as it was written.
yajl_val json_member(yajl_val object, const char *name);
const char *json_text(yajl_val value);

// slices.c
void chrome_add_edge(struct chrome *chrome, const struct chrome_record *record, int64_t time_ns);
void chrome_finish_slices(struct chrome *chrome);

// samples.c
void chrome_add_frame(struct chrome *chrome, const struct chrome_record *record);
void chrome_add_sample(struct chrome *chrome, const struct chrome_record *record, int64_t time_ns);
void chrome_add_profile(struct chrome *chrome, const struct chrome_record *record, int64_t time_ns);
void chrome_finish_samples(struct chrome *chrome);

// The node of a record's `sf` or `stack`, or 0; and, once all has been read, a node's stack.
uint32_t chrome_node_of(struct chrome *chrome, const struct chrome_record *record);
uint32_t chrome_stack(struct chrome *chrome, uint32_t node);
