#include "query/order.h"

#include "base/bulk.h"
#include "model/stacks.h"
#include "query/result.h"

enum {
	DIGIT_BITS = 11,
	DIGITS = 1 << DIGIT_BITS
};

int64_t order_get_row(const void *context, unsigned column, uint32_t position)
{
	return rows_get(context, column, position);
}

uint32_t *order_identity(uint32_t count)
{
	uint32_t *items = bulk_array(count, sizeof(*items));
	for (uint32_t i = 0; i < count; i++)
		items[i] = i;
	return items;
}

struct entry {
	uint64_t key;
	uint32_t item;
} __attribute__((packed, aligned(4)));

static void sort_digit(const struct entry *from, struct entry *to, uint32_t count, unsigned shift)
{
	uint32_t starts[DIGITS] = {0};
	for (uint32_t i = 0; i < count; i++)
		starts[from[i].key >> shift & (DIGITS - 1)]++;
	for (uint32_t digit = 0, sum = 0; digit < DIGITS; digit++)
		sum += EXCHANGE(starts[digit], sum);
	for (uint32_t i = 0; i < count; i++)
		to[starts[from[i].key >> shift & (DIGITS - 1)]++] = from[i];
}

// A stable radix sort, which may leave the result in a new array.
static void sort_entries(struct entry **entries, uint32_t count)
{
	uint64_t bits = 0;
	bool sorted = true;
	for (uint32_t i = 0; i < count; i++) {
		bits |= (*entries)[i].key;
		sorted &= !i || (*entries)[i - 1].key <= (*entries)[i].key;
	}
	if (sorted)
		return;
	SCOPED(mem) struct entry *spare = bulk_array(count, sizeof(*spare));
	for (unsigned shift = 0; shift < 64 && bits >> shift; shift += DIGIT_BITS) {
		sort_digit(*entries, spare, count, shift);
		spare = EXCHANGE(*entries, spare);
	}
}

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void order_sort_values(int64_t *values, uint32_t count)
{
	if (count < DIGITS / 16) {
		qsort(values, count, sizeof(*values), compare_values);
		return;
	}
	int64_t least = INT64_MAX;
	for (uint32_t i = 0; i < count; i++)
		least = MIN(least, values[i]);
	SCOPED(mem) struct entry *entries = bulk_array(count, sizeof(*entries));
	for (uint32_t i = 0; i < count; i++)
		entries[i].key = (uint64_t)values[i] - least;
	sort_entries(&entries, count);
	for (uint32_t i = 0; i < count; i++)
		values[i] = (int64_t)(entries[i].key + least);
}

struct text_order {
	const struct model *model;
	enum column_type type;
};

// As in SQL, integers come before text.
static int compare_texts(const void *left, const void *right, void *context)
{
	const struct text_order *order = context;
	struct value a = value_of(order->model, order->type, *(const uint32_t *)left);
	struct value b = value_of(order->model, order->type, *(const uint32_t *)right);
	if (a.kind != b.kind)
		return COMPARE(a.kind, b.kind);
	return a.kind == VALUE_TEXT ? strcmp(a.text, b.text) : COMPARE(a.integer, b.integer);
}

// Replaces each string's id by its place among them.
static void rank_texts(const struct model *model, enum column_type type, int64_t *values, uint32_t count)
{
	SCOPED(mem) uint32_t *ranks = mem_zarray(model->strings.all.count + 1, sizeof(*ranks));
	SCOPED(vec) VEC(uint32_t) distinct = {0};
	for (uint32_t i = 0; i < count; i++)
		if (values[i] != MISSING && !EXCHANGE(ranks[values[i]], 1))
			vec_push(&distinct, values[i]);
	if (distinct.count)
		qsort_r(distinct.items, distinct.count, sizeof(uint32_t), compare_texts,
		        &(struct text_order){model, type});
	for (uint32_t rank = 0; rank < distinct.count; rank++)
		ranks[distinct.items[rank]] = rank;
	for (uint32_t i = 0; i < count; i++)
		if (values[i] != MISSING)
			values[i] = ranks[values[i]];
}

static int64_t get_label(const void *context, unsigned source, uint32_t path)
{
	(void)source;
	const struct stacks *stacks = context;
	return path ? (int64_t)stacks->functions.items[stacks->paths.items[path].function].label : MISSING;
}

// Replaces each path by its place in a walk of the tree that takes children in the order of their labels.
static void rank_paths(const struct model *model, int64_t *values, uint32_t count)
{
	const struct path *paths = model->stacks->paths.items;
	uint32_t path_count = model->stacks->paths.count;
	SCOPED(mem) uint32_t *sizes = mem_zarray(path_count, sizeof(*sizes));
	for (uint32_t i = 0; i < count; i++)
		if (values[i] != MISSING)
			sizes[values[i]] = 1;
	SCOPED(vec) VEC(uint32_t) used = {0};
	for (uint32_t path = path_count - 1; path; path--) {
		sizes[paths[path].parent] += sizes[path] + (sizes[path] != 0);
		if (sizes[path])
			vec_push(&used, path);
	}
	struct order by_label = {model, &(struct sort_key){TYPE_TEXT}, 1, get_label, model->stacks};
	order_sort(&by_label, used.items, used.count, 0);

	SCOPED(mem) uint32_t *ranks = mem_zarray(path_count, sizeof(*ranks));
	SCOPED(mem) uint32_t *taken = mem_zarray(path_count, sizeof(*taken));
	VEC_FOR(path, &used) {
		ranks[*path] = taken[paths[*path].parent] + 1;
		taken[paths[*path].parent] += sizes[*path] + 1;
	}
	for (uint32_t path = 1; path < path_count; path++)
		ranks[path] += ranks[paths[path].parent];
	for (uint32_t i = 0; i < count; i++)
		if (values[i] != MISSING)
			values[i] = ranks[values[i]];
}

// The items with keys that rise in the wanted order, counting from 0 so that they have few digits.
static struct entry *make_entries(const struct order *order, const struct sort_key *key, const uint32_t *items,
                                  uint32_t count)
{
	SCOPED(mem) int64_t *values = bulk_array(count, sizeof(*values));
	for (uint32_t i = 0; i < count; i++)
		values[i] = order->get(order->context, key->source, items[i]);
	if (key->type == TYPE_TEXT || key->type == TYPE_ANY)
		rank_texts(order->model, key->type, values, count);
	else if (key->type == TYPE_STACK)
		rank_paths(order->model, values, count);

	uint64_t flip = (key->type == TYPE_ADDRESS ? 0 : 1ULL << 63) ^ (key->descending ? UINT64_MAX : 0);
	uint64_t least = UINT64_MAX, most = 0;
	for (uint32_t i = 0; i < count; i++) {
		if (values[i] != MISSING) {
			least = MIN(least, values[i] ^ flip);
			most = MAX(most, values[i] ^ flip);
		}
	}
	uint64_t last = least > most ? 0 : most - least + (most - least < UINT64_MAX);
	struct entry *entries = bulk_array(count, sizeof(*entries));
	for (uint32_t i = 0; i < count; i++)
		entries[i] = (struct entry){values[i] == MISSING ? last : (values[i] ^ flip) - least, items[i]};
	return entries;
}

// The `limit`th least key, found with a heap of the least so far.
static uint64_t find_threshold(const struct entry *entries, uint32_t count, size_t limit)
{
	SCOPED(mem) uint64_t *heap = memset(bulk_array(limit, sizeof(*heap)), 0xff, limit * sizeof(*heap));
	for (uint32_t i = 0; i < count; i++) {
		if (entries[i].key >= heap[0])
			continue;
		size_t at = 0;
		for (size_t child; (child = 2 * at + 1) < limit; at = child) {
			child += child + 1 < limit && heap[child + 1] > heap[child];
			if (heap[child] <= entries[i].key)
				break;
			heap[at] = heap[child];
		}
		heap[at] = entries[i].key;
	}
	return heap[0];
}

// Drops the items that the first key alone puts beyond the limit.
static uint32_t shortlist(const struct order *order, uint32_t *items, uint32_t count, size_t limit)
{
	SCOPED(mem) struct entry *entries = make_entries(order, order->keys, items, count);
	uint64_t threshold = find_threshold(entries, count, limit);
	uint32_t kept = 0;
	for (uint32_t i = 0; i < count; i++)
		if (entries[i].key <= threshold)
			items[kept++] = entries[i].item;
	return kept;
}

uint32_t order_sort(const struct order *order, uint32_t *items, uint32_t count, size_t limit)
{
	if (order->key_count && limit && limit < count / 8)
		count = shortlist(order, items, count, limit);
	for (size_t key = order->key_count; count > 1 && key-- > 0;) {
		SCOPED(mem) struct entry *entries = make_entries(order, &order->keys[key], items, count);
		sort_entries(&entries, count);
		for (uint32_t i = 0; i < count; i++)
			items[i] = entries[i].item;
	}
	return limit ? MIN(count, limit) : count;
}

static int64_t get_count(const void *counts, unsigned source, uint32_t item)
{
	(void)source;
	return ((const uint32_t *)counts)[item];
}

uint32_t order_by_counts(const uint32_t *counts, uint32_t *items, uint32_t count, size_t limit)
{
	return order_sort(&(struct order){NULL, &(struct sort_key){TYPE_COUNT, true}, 1, get_count, counts}, items,
	                  count, limit);
}
