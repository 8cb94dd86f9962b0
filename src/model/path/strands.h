// A table's rows sorted out by thread or by CPU, each strand in order of time, for finding the row of a moment.
// Any number of threads may search, each with hints of its own.
#pragma once

#include "base/bulk.h"
#include "base/search.h"
#include "model/model.h"

#define NO_STRAND UINT32_MAX

struct strands {
	const int64_t *times, *spare_times; // by row; the second stands in where the first is MISSING
	uint32_t *rows;                     // by position
	uint32_t *starts;                   // strand `key` has the positions from starts[key] up to starts[key + 1]
};

// `key_of` gives a row's strand, below `key_count`, or NO_STRAND. It is inlined with this, as there are millions.
static inline __attribute__((always_inline)) void strands_fill(struct strands *strands, uint32_t row_count,
                                                               uint32_t key_count, const void *context,
                                                               uint32_t (*key_of)(const void *context, uint32_t row))
{
	uint32_t *starts = strands->starts = mem_zarray(key_count + 2, sizeof(*starts));
	for (uint32_t row = 0, key; row < row_count; row++)
		if ((key = key_of(context, row)) != NO_STRAND)
			starts[key + 2]++;
	for (uint32_t key = 0; key < key_count; key++)
		starts[key + 2] += starts[key + 1];
	uint32_t *rows = strands->rows = bulk_array(starts[key_count + 1] + 1, sizeof(*rows));
	for (uint32_t row = 0, key; row < row_count; row++)
		if ((key = key_of(context, row)) != NO_STRAND)
			rows[starts[key + 1]++] = row;
}

static inline void strands_cleanup(struct strands *strands)
{
	free(strands->rows);
	free(strands->starts);
}

static inline int64_t strands_time(const struct strands *strands, uint32_t position)
{
	uint32_t row = strands->rows[position];
	return strands->times[row] == MISSING && strands->spare_times ? strands->spare_times[row] : strands->times[row];
}

// The position after the strand's last row that is before a time.
static inline uint32_t strands_find(const struct strands *strands, uint32_t key, int64_t time_ns)
{
	uint32_t first = strands->starts[key];
	return first + COUNT_BEFORE(strands->starts[key + 1] - first, i, strands_time(strands, first + i) < time_ns);
}

// The same, and quick if it is a little before `hint`, which is 0 or an earlier answer for the strand.
static inline uint32_t strands_find_near(const struct strands *strands, uint32_t key, int64_t time_ns, uint32_t hint)
{
	uint32_t first = strands->starts[key], high = hint;
	if (hint <= first || (hint < strands->starts[key + 1] && strands_time(strands, hint) < time_ns))
		return strands_find(strands, key, time_ns);
	if (strands_time(strands, hint - 1) < time_ns)
		return hint;
	if (--high == first || strands_time(strands, high - 1) < time_ns)
		return high;
	while (high > first) {
		uint32_t low = high - MIN(MAX(hint - high, 1), high - first);
		if (strands_time(strands, low) < time_ns)
			return low + 1 + COUNT_BEFORE(high - low - 1, i, strands_time(strands, low + 1 + i) < time_ns);
		high = low;
	}
	return first;
}
