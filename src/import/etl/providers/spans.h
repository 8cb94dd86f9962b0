// Pairs the events that start and stop something. A stop ends the latest open start that has the same key.
#pragma once

#include "import/etl/providers/catalog.h"

// What the caller needs to make a span of a start.
struct etw_start {
	size_t row;
	struct etw_schema *schema; // NULL if it is not yet known
};

// Starts zeroed.
struct etw_spans {
	VEC(struct open_start {
		struct etw_start start;
		uint64_t key;
		uint32_t below; // the link to an earlier one with that key, or to the next free one
	}) open;
	struct idmap by_key, by_activity;
	uint32_t free;
};

// `start` describes the record. If that is a stop and has a start, this puts that in its place and returns true.
bool etw_spans_add(struct etw_spans *spans, const struct etw_provider *provider, const struct etl_record *record,
                   struct etw_start *start);

void etw_spans_cleanup(struct etw_spans *spans);
