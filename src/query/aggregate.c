#include "query/aggregate.h"

#include "base/bulk.h"
#include "base/parallel.h"
#include "model/peaks.h"
#include "query/order.h"

enum {
	JOB_ROWS = 128 * BLOCK_ROWS
};

// A sum and a number of rows, side by side so that one instruction adds to both.
typedef int64_t tally __attribute__((vector_size(16)));

struct extent {
	int64_t least, most;
};

// One column's totals by slot. Those that nothing asks for are NULL.
struct totals {
	tally *tallies;
	uint32_t *nulls;
	struct extent *extents;
	double *real_sums;
};

// One worker's totals.
struct partial {
	uint32_t *row_counts; // only if no column is tallied
	struct totals columns[TABLE_MOST_COLUMNS];
};

struct summary {
	const struct grouping *grouping;
	uint64_t tallied, bounded; // sets of columns; the second is within the first
	struct partial *partials;  // merged into the first
	unsigned partial_count;
	int64_t *sorted[TABLE_MOST_COLUMNS];    // a column's values, by slot and then value
	struct peak *peaks[TABLE_MOST_COLUMNS]; // by slot
	uint32_t *starts;                       // where each slot begins in those
};

static inline void tally_value(const struct totals *totals, uint32_t slot, int64_t value)
{
	totals->tallies[slot][1]++;
	if (value == MISSING)
		totals->nulls[slot]++;
	else
		totals->tallies[slot][0] = add_saturating(totals->tallies[slot][0], value);
}

// Whether the column is the usual kind: durations or sizes that can be read in place, and whose sum cannot overflow.
static bool is_plain(const struct rows *rows, const struct totals *totals, unsigned index)
{
	const struct column *column = &rows->table->columns[index];
	return column->store->form == STORE_SMALL && column->store->large_size < STORE_SAFE_SUM && !rows->ids &&
	       !rows_clip(rows, column) && !column->decl->in_range && !totals->extents;
}

// Tallies the rows `i` from `first` up to `end` of a plain column, each in the slot that the expression gives.
#define TALLY_PLAIN(totals, store, first, end, slot) \
	do { \
		const uint32_t *cells = (store)->cells; \
		tally *tallies = (totals)->tallies; \
		_Pragma("GCC unroll 4") for (size_t i = (first); i < (end); i++) \
		{ \
			if (__builtin_expect(cells[i] < STORE_FIRST_LARGE, 1)) \
				tallies[slot] += (tally){cells[i], 1}; \
			else \
				tally_value(totals, slot, store_get(store, i)); \
		} \
	} while (0)

static inline __attribute__((always_inline)) size_t get_code(const void *codes, enum store_form form, size_t row)
{
	if (form == STORE_CODES_8)
		return ((const uint8_t *)codes)[row];
	return form == STORE_CODES_16 ? ((const uint16_t *)codes)[row] : ((const uint32_t *)codes)[row];
}

static inline __attribute__((always_inline)) void tally_pairs(const struct dimension *pair, enum store_form a_form,
                                                              enum store_form b_form, const struct totals *totals,
                                                              const struct store *store, size_t first, size_t end)
{
	const void *a = pair[0].store->cells, *b = pair[1].store->cells;
	const uint32_t *a_steps = pair[0].steps, *b_steps = pair[1].steps;
	TALLY_PLAIN(totals, store, first, end, a_steps[get_code(a, a_form, i)] + b_steps[get_code(b, b_form, i)]);
}

// One plain column by two narrow dimensions, such as threads and CPUs, takes one pass instead of three.
static bool total_in_one_pass(const struct summary *summary, const struct partial *partial, size_t first, size_t end)
{
	const struct grouping *grouping = summary->grouping;
	if (grouping->slots || grouping->dimension_count != 2 || __builtin_popcountll(summary->tallied) != 1)
		return false;
	unsigned column = __builtin_ctzll(summary->tallied);
	const struct totals *totals = &partial->columns[column];
	const struct store *store = grouping->rows->table->columns[column].store;
	const struct dimension *pair = grouping->dimensions;
	enum store_form a = pair[0].store->form, b = pair[1].store->form;
	if (!is_plain(grouping->rows, totals, column) || a == STORE_CODES_32 || b == STORE_CODES_32)
		return false;
	if (a == STORE_CODES_8 && b == STORE_CODES_8)
		tally_pairs(pair, STORE_CODES_8, STORE_CODES_8, totals, store, first, end);
	else if (a == STORE_CODES_8)
		tally_pairs(pair, STORE_CODES_8, STORE_CODES_16, totals, store, first, end);
	else if (b == STORE_CODES_8)
		tally_pairs(pair, STORE_CODES_16, STORE_CODES_8, totals, store, first, end);
	else
		tally_pairs(pair, STORE_CODES_16, STORE_CODES_16, totals, store, first, end);
	return true;
}

static void total_column(const struct rows *rows, const struct totals *totals, unsigned index, size_t first,
                         size_t count, const uint32_t *slots)
{
	if (is_plain(rows, totals, index)) {
		TALLY_PLAIN(totals, rows->table->columns[index].store, first, first + count, slots[i - first]);
		return;
	}
	int64_t values[BLOCK_ROWS];
	rows_read(rows, index, first, count, values);
	for (size_t i = 0; i < count; i++)
		tally_value(totals, slots[i], values[i]);
	for (size_t i = 0; totals->real_sums && i < count; i++)
		totals->real_sums[slots[i]] += values[i] == MISSING ? 0 : real_from_raw(values[i]);
	for (size_t i = 0; totals->extents && i < count; i++) {
		struct extent *extent = &totals->extents[slots[i]];
		extent->least = MIN(extent->least, values[i] == MISSING ? INT64_MAX : values[i]);
		extent->most = MAX(extent->most, values[i]);
	}
}

static void total_job(void *context, size_t job, unsigned worker)
{
	const struct summary *summary = context;
	const struct rows *rows = summary->grouping->rows;
	const struct partial *partial = &summary->partials[worker];
	size_t end = MIN((job + 1) * JOB_ROWS, rows->count);
	if (total_in_one_pass(summary, partial, job * JOB_ROWS, end))
		return;
	for (size_t first = job * JOB_ROWS; first < end; first += BLOCK_ROWS) {
		uint32_t count = MIN(BLOCK_ROWS, end - first), scratch[BLOCK_ROWS];
		const uint32_t *slots = grouping_slots(summary->grouping, first, count, scratch);
		for (size_t i = 0; partial->row_counts && i < count; i++)
			partial->row_counts[slots[i]]++;
		for (uint64_t left = summary->tallied; left; left &= left - 1) {
			unsigned column = __builtin_ctzll(left);
			total_column(rows, &partial->columns[column], column, first, count, slots);
		}
	}
}

static void partial_init(const struct summary *summary, struct partial *partial)
{
	// The spare slots keep different workers' totals out of each other's cache lines.
	size_t slot_count = summary->grouping->slot_count + 32;
	if (!summary->tallied)
		partial->row_counts = bulk_array(slot_count, sizeof(*partial->row_counts));
	for (uint64_t left = summary->tallied; left; left &= left - 1) {
		struct totals *totals = &partial->columns[__builtin_ctzll(left)];
		totals->tallies = bulk_array(slot_count, sizeof(*totals->tallies));
		totals->nulls = bulk_array(slot_count, sizeof(*totals->nulls));
		if (rows_type(summary->grouping->rows, __builtin_ctzll(left)) == TYPE_REAL)
			totals->real_sums = bulk_array(slot_count, sizeof(*totals->real_sums));
		if (!(summary->bounded & left & -left))
			continue;
		totals->extents = bulk_array(slot_count, sizeof(*totals->extents));
		for (size_t slot = 0; slot < slot_count; slot++)
			totals->extents[slot] = (struct extent){INT64_MAX, MISSING};
	}
}

static void merge_totals(const struct totals *into, const struct totals *from, uint32_t slot_count)
{
	for (size_t slot = 0; slot < slot_count; slot++) {
		into->tallies[slot][0] = add_saturating(into->tallies[slot][0], from->tallies[slot][0]);
		into->tallies[slot][1] += from->tallies[slot][1];
		into->nulls[slot] += from->nulls[slot];
	}
	for (size_t slot = 0; into->real_sums && slot < slot_count; slot++)
		into->real_sums[slot] += from->real_sums[slot];
	for (size_t slot = 0; into->extents && slot < slot_count; slot++) {
		into->extents[slot].least = MIN(into->extents[slot].least, from->extents[slot].least);
		into->extents[slot].most = MAX(into->extents[slot].most, from->extents[slot].most);
	}
}

static void merge_partial(const struct summary *summary, const struct partial *from)
{
	const struct partial *into = summary->partials;
	uint32_t slot_count = summary->grouping->slot_count;
	for (size_t slot = 0; into->row_counts && slot < slot_count; slot++)
		into->row_counts[slot] += from->row_counts[slot];
	for (uint64_t left = summary->tallied; left; left &= left - 1)
		merge_totals(&into->columns[__builtin_ctzll(left)], &from->columns[__builtin_ctzll(left)], slot_count);
}

static void total_rows(struct summary *summary)
{
	size_t row_count = summary->grouping->rows->count, job_count = (row_count + JOB_ROWS - 1) / JOB_ROWS;
	// With many slots, a set of totals for each worker would cost more than it saves.
	bool spread = job_count > 1 && (size_t)summary->grouping->slot_count * parallel_width() * 4 < row_count;
	summary->partial_count = spread ? parallel_width() : 1;
	summary->partials = mem_zarray(summary->partial_count, sizeof(*summary->partials));
	for (unsigned i = 0; i < summary->partial_count; i++)
		partial_init(summary, &summary->partials[i]);
	if (spread)
		parallel_for(job_count, total_job, summary);
	for (size_t job = 0; !spread && job < job_count; job++)
		total_job(summary, job, 0);
	for (unsigned i = 1; i < summary->partial_count; i++)
		merge_partial(summary, &summary->partials[i]);
}

// Deals the values that are not NULL out to their slots, and sorts each slot's.
static void sort_column(struct summary *summary, unsigned column)
{
	const struct grouping *grouping = summary->grouping;
	const struct rows *rows = grouping->rows;
	SCOPED(mem) uint32_t *ends = mem_copy(summary->starts, grouping->slot_count * sizeof(*ends));
	int64_t *sorted = summary->sorted[column] = bulk_array(rows->count, sizeof(*sorted));
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS) {
		uint32_t count = MIN(BLOCK_ROWS, rows->count - first), scratch[BLOCK_ROWS];
		const uint32_t *slots = grouping_slots(grouping, first, count, scratch);
		int64_t values[BLOCK_ROWS];
		rows_read(rows, column, first, count, values);
		for (uint32_t i = 0; i < count; i++)
			if (values[i] != MISSING)
				sorted[ends[slots[i]]++] = values[i];
	}
	for (uint32_t slot = 0; slot < grouping->slot_count; slot++)
		order_sort_values(sorted + summary->starts[slot], ends[slot] - summary->starts[slot]);
}

static uint32_t *find_starts(const struct summary *summary)
{
	uint32_t *starts = bulk_array(summary->grouping->slot_count + 1, sizeof(*starts));
	for (uint32_t slot = 0; slot < summary->grouping->slot_count; slot++)
		starts[slot + 1] = starts[slot] + summary_rows(summary, slot);
	return starts;
}

uint32_t *slot_starts(const struct grouping *grouping)
{
	SCOPED(summary) struct summary *summary = summary_create(grouping, NULL, 0);
	return find_starts(summary);
}

static void sort_columns(struct summary *summary, uint64_t columns)
{
	summary->starts = find_starts(summary);
	for (; columns; columns &= columns - 1)
		sort_column(summary, __builtin_ctzll(columns));
}

static struct peak *find_peaks(const struct grouping *grouping, unsigned column)
{
	const struct rows *rows = grouping->rows;
	SCOPED(edges) struct edges edges = edges_for(rows->count);
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS) {
		uint32_t count = MIN(BLOCK_ROWS, rows->count - first), scratch[BLOCK_ROWS];
		int64_t starts[BLOCK_ROWS], ends[BLOCK_ROWS], values[BLOCK_ROWS];
		const uint32_t *slots = grouping_slots(grouping, first, count, scratch);
		rows_read_spans(rows, first, count, starts, ends);
		rows_read(rows, column, first, count, values);
		for (uint32_t i = 0; i < count; i++)
			edges_add(&edges, (struct range){starts[i], ends[i]}, rows_range(rows), values[i], slots[i]);
	}
	return edges_find_peaks(&edges, grouping->slot_count);
}

struct summary *summary_create(const struct grouping *grouping, const struct aggregate *aggregates, size_t count)
{
	struct summary *summary = mem_zalloc(sizeof(*summary));
	summary->grouping = grouping;
	uint64_t sorted = 0;
	for (size_t i = 0; i < count; i++) {
		enum aggregate_kind kind = aggregates[i].kind;
		uint64_t bit = kind == AGGREGATE_ROWS ? 0 : column_bit(aggregates[i].column);
		summary->tallied |= bit;
		summary->bounded |=
		        kind == AGGREGATE_MIN || kind == AGGREGATE_MAX || kind == AGGREGATE_SHARED ? bit : 0;
		sorted |= kind == AGGREGATE_DISTINCT || kind == AGGREGATE_PERCENTILE ? bit : 0;
		if (kind == AGGREGATE_PEAK && !summary->peaks[aggregates[i].column])
			summary->peaks[aggregates[i].column] = find_peaks(grouping, aggregates[i].column);
	}
	total_rows(summary);
	if (sorted)
		sort_columns(summary, sorted);
	return summary;
}

void summary_free(struct summary *summary)
{
	for (unsigned column = 0; column < TABLE_MOST_COLUMNS; column++) {
		free(summary->sorted[column]);
		free(summary->peaks[column]);
		for (unsigned i = 0; i < summary->partial_count; i++) {
			free(summary->partials[i].columns[column].tallies);
			free(summary->partials[i].columns[column].nulls);
			free(summary->partials[i].columns[column].extents);
			free(summary->partials[i].columns[column].real_sums);
		}
	}
	for (unsigned i = 0; i < summary->partial_count; i++)
		free(summary->partials[i].row_counts);
	free(summary->partials);
	free(summary->starts);
	free(summary);
}

uint32_t summary_rows(const struct summary *summary, uint32_t slot)
{
	if (!summary->tallied)
		return summary->partials->row_counts[slot];
	return summary->partials->columns[__builtin_ctzll(summary->tallied)].tallies[slot][1];
}

static int64_t count_distinct(const int64_t *sorted, int64_t count)
{
	int64_t distinct = count > 0;
	for (int64_t i = 1; i < count; i++)
		distinct += sorted[i] != sorted[i - 1];
	return distinct;
}

static double average(const struct totals *totals, uint32_t slot)
{
	double sum = totals->real_sums ? totals->real_sums[slot] : (double)totals->tallies[slot][0];
	return sum / (double)(totals->tallies[slot][1] - totals->nulls[slot]);
}

int64_t summary_raw(const struct summary *summary, const struct aggregate *aggregate, uint32_t slot)
{
	if (aggregate->kind == AGGREGATE_ROWS)
		return summary_rows(summary, slot);
	const struct totals *totals = &summary->partials->columns[aggregate->column];
	const int64_t *sorted = summary->sorted[aggregate->column];
	int64_t count = totals->tallies[slot][1] - totals->nulls[slot];
	if (aggregate->kind == AGGREGATE_COUNT)
		return count;
	if (aggregate->kind == AGGREGATE_DISTINCT)
		return count_distinct(sorted + summary->starts[slot], count);
	if (!count)
		return MISSING;
	switch (aggregate->kind) {
	case AGGREGATE_SUM:
		return totals->real_sums ? real_to_raw(totals->real_sums[slot]) : totals->tallies[slot][0];
	case AGGREGATE_PEAK:
		return summary->peaks[aggregate->column][slot].level;
	case AGGREGATE_AVERAGE:
		return real_to_raw(average(totals, slot));
	case AGGREGATE_MIN:
		return totals->extents[slot].least;
	case AGGREGATE_MAX:
		return totals->extents[slot].most;
	case AGGREGATE_SHARED:
		if (totals->nulls[slot] || totals->extents[slot].least != totals->extents[slot].most)
			return MISSING;
		return totals->extents[slot].least;
	default:
		return sorted[summary->starts[slot] + (count * aggregate->parts_per_million - 1) / 1000000];
	}
}

struct value summary_value(const struct summary *summary, const struct aggregate *aggregate, uint32_t slot)
{
	const struct rows *rows = summary->grouping->rows;
	int64_t raw = summary_raw(summary, aggregate, slot);
	if (aggregate->kind == AGGREGATE_AVERAGE && raw != MISSING)
		return value_real(average(&summary->partials->columns[aggregate->column], slot));
	return value_of(rows->model, aggregate_type(rows->table->decl, aggregate), raw);
}

enum column_type aggregate_type(const struct table_decl *decl, const struct aggregate *aggregate)
{
	enum aggregate_kind kind = aggregate->kind;
	if (kind == AGGREGATE_ROWS || kind == AGGREGATE_COUNT || kind == AGGREGATE_DISTINCT)
		return TYPE_COUNT;
	enum column_type type = decl->columns[aggregate->column].type;
	return type == TYPE_FLAG && (kind == AGGREGATE_SUM || kind == AGGREGATE_AVERAGE) ? TYPE_COUNT : type;
}
