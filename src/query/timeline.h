// What the graphs over time share: buckets, and a table's rows with a group and a measure each.
#pragma once

#include "query/step.h"
#include "query/terms.h"

// Buckets are a power of two of nanoseconds long and start at its multiples, so that each is a whole number of any
// finer ones. Bucket `i` of these starts at `(first + i) << shift`.
struct buckets {
	int64_t first;
	uint32_t count;
	unsigned shift;
};

// The finest that cover a range, which is not empty, with at most `most` and one more.
struct buckets buckets_over(struct range range, uint32_t most);

static inline struct range buckets_range(struct buckets buckets)
{
	return (struct range){buckets.first << buckets.shift, (buckets.first + buckets.count) << buckets.shift};
}

// The rows of a graph, divided by its group columns. It must not move.
struct groups {
	struct rows rows;
	struct terms keys;
	struct grouping grouping;
};

// Copies the rows, whose columns are all loaded and which no range clips. `group` lists columns, or is NULL.
bool groups_init(struct groups *groups, const struct rows *rows, const char *group, struct error *err);
void groups_cleanup(struct groups *groups);
size_t groups_size_bytes(const struct groups *groups);

static inline struct step groups_step(const struct groups *groups, uint32_t slot, size_t key)
{
	unsigned column = groups->keys.items[key].aggregate.column;
	return (struct step){STEP_VALUE, column, grouping_key(&groups->grouping, slot, column)};
}

// The column that says when a row happened, or -1.
int table_time_column(const struct table_decl *decl);

// Where each of at most BLOCK_ROWS rows' durations starts, in a column that has an anchor; MISSING if either is.
void durations_read(const struct rows *rows, unsigned column, uint32_t first, uint32_t count, int64_t *starts_out,
                    int64_t *lengths_out);

enum {
	STRIP_ROWS = 256
};

// Some consecutive rows, with a measure. A row that has no time or no value has a start of MISSING.
struct strip {
	uint32_t first, count;
	int64_t starts[STRIP_ROWS], values[STRIP_ROWS];
	int64_t parts[STRIP_ROWS]; // if the timeline has a `whole`: how much of each stretch counts
	uint32_t slots[STRIP_ROWS];
};

// Any number of threads may read a timeline whose strips have all been noted.
struct timeline {
	struct groups groups;
	struct aggregate measure;
	bool spread; // each value is the length of a stretch of time, rather than something at an instant
	const struct column *whole; // gives those lengths, if the measure is only a part of them
	struct zone *zones;         // by strip: the first and last nanosecond that its rows take
	uint32_t strip_count;
};

// Only a sum of durations is spread.
bool timeline_init(struct timeline *timeline, const struct rows *rows, const char *group, struct aggregate measure,
                   struct error *err);
void timeline_cleanup(struct timeline *timeline);

void timeline_read(const struct timeline *timeline, uint32_t index, struct strip *strip_out);

// Finds the zone of a strip that has just been read.
void timeline_note(struct timeline *timeline, const struct strip *strip);

static inline int64_t strip_last_ns(const struct timeline *timeline, const struct strip *strip, uint32_t row)
{
	return strip->starts[row] + (timeline->spread ? strip->values[row] - 1 : 0);
}

// How much a row of a spread measure has between two times, in nanoseconds from its start.
static inline int64_t strip_amount(const struct timeline *timeline, const struct strip *strip, uint32_t row,
                                   int64_t from_ns, int64_t to_ns)
{
	int64_t whole_ns = strip->values[row], part_ns = timeline->whole ? strip->parts[row] : whole_ns;
	return part_within(part_ns, whole_ns, to_ns) - part_within(part_ns, whole_ns, from_ns);
}

// Reads the next strip, from `*index` on, that may have rows in the range. False if there is none.
bool timeline_next(const struct timeline *timeline, struct range range, uint32_t *index, struct strip *strip_out);
