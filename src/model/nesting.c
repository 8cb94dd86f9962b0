// Rows are stored as they end, and so a span after all that it holds. One pass from the last row back, with a stack of
// the open spans of each thread, therefore meets each parent before its children.
#include "model/nesting.h"

#include "base/bulk.h"

static struct range span_of(const struct nesting *nesting, uint32_t row)
{
	int64_t start_ns = store_get(nesting->starts, row);
	return (struct range){start_ns, start_ns + MAX(store_get(nesting->lengths, row), 0)};
}

static int compare_rows(const void *left, const void *right, void *nesting)
{
	uint32_t left_row = *(const uint32_t *)left, right_row = *(const uint32_t *)right;
	struct range a = span_of(nesting, left_row), b = span_of(nesting, right_row);
	if (a.to_ns != b.to_ns)
		return COMPARE(a.to_ns, b.to_ns);
	return a.from_ns != b.from_ns ? COMPARE(b.from_ns, a.from_ns) : COMPARE(left_row, right_row);
}

// By their ends, and the inner first. Usually only rows that end together need sorting.
static uint32_t *order_rows(const struct nesting *nesting)
{
	uint32_t count = nesting->row_count, *rows = bulk_array(count, sizeof(*rows));
	bool in_order = true;
	for (uint32_t row = 0; row < count; row++) {
		rows[row] = row;
		in_order &= !row || span_of(nesting, row - 1).to_ns <= span_of(nesting, row).to_ns;
	}
	for (uint32_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count; end++)
			if (in_order && span_of(nesting, end).to_ns != span_of(nesting, first).to_ns)
				break;
		if (end - first > 1)
			qsort_r(rows + first, end - first, sizeof(*rows), compare_rows, (void *)nesting);
	}
	return rows;
}

// Where a span stops counting against its parent: at its end, or where the next overlaps it.
static int64_t covers_until(const struct nesting *nesting, uint32_t row)
{
	int64_t next = store_get(nesting->next_siblings, row), end_ns = span_of(nesting, row).to_ns;
	return next ? MIN(end_ns, store_get(nesting->starts, next - 1)) : end_ns;
}

static void adopt(const struct nesting *nesting, uint32_t parent, uint32_t row)
{
	store_set(nesting->next_siblings, row, store_get(nesting->first_children, parent));
	store_set(nesting->first_children, parent, row + 1);
	int64_t covered_ns = covers_until(nesting, row) - store_get(nesting->starts, row);
	store_set(nesting->selves, parent, store_get(nesting->selves, parent) - covered_ns);
}

struct open_span {
	int64_t start_ns;
	uint32_t row;
};

typedef VEC(struct open_span) open_spans;

static void nest_row(const struct nesting *nesting, open_spans *open, uint32_t row, bool is_span)
{
	struct range span = span_of(nesting, row);
	while (open->count && open->items[open->count - 1].start_ns > span.from_ns)
		open->count--;
	uint32_t parent_link = open->count ? open->items[open->count - 1].row + 1 : 0;
	store_set(nesting->depths, row, (int64_t)open->count);
	store_set(nesting->selves, row, is_span ? span.to_ns - span.from_ns : MISSING);
	if (is_span && parent_link && nesting->selves->form)
		adopt(nesting, parent_link - 1, row);
	if (is_span)
		vec_push(open, (struct open_span){span.from_ns, row});
	if (nesting->place)
		nesting->place(nesting->context, row, parent_link);
}

void nesting_find(const struct nesting *nesting)
{
	SCOPED(mem) uint32_t *rows = order_rows(nesting);
	SCOPED(mem) open_spans *by_thread = mem_zarray(nesting->threads->code_count, sizeof(*by_thread));
	for (uint32_t at = nesting->row_count; at-- > 0;) {
		uint32_t row = rows[at];
		enum nesting_role role = nesting->role_of(nesting->context, row);
		if (role) {
			nest_row(nesting, &by_thread[store_get(nesting->threads, row)], row, role == NESTING_SPAN);
		} else {
			store_set(nesting->depths, row, MISSING);
			store_set(nesting->selves, row, MISSING);
		}
	}
	for (uint32_t thread = 0; thread < nesting->threads->code_count; thread++)
		vec_free(&by_thread[thread]);
}

static int64_t overlap(struct range a, struct range b)
{
	return MAX(MIN(a.to_ns, b.to_ns) - MAX(a.from_ns, b.from_ns), 0);
}

int64_t nesting_self_in(const struct nesting *nesting, struct range range, uint32_t row)
{
	struct range span = span_of(nesting, row);
	int64_t self_ns = store_get(nesting->selves, row);
	if (self_ns == MISSING || (span.from_ns >= range.from_ns && span.to_ns <= range.to_ns))
		return self_ns;
	self_ns = overlap(span, range);
	for (int64_t link = store_get(nesting->first_children, row); link;
	     link = store_get(nesting->next_siblings, link - 1)) {
		struct range child = {store_get(nesting->starts, link - 1), covers_until(nesting, link - 1)};
		if (child.from_ns >= range.to_ns)
			break;
		self_ns -= overlap(child, range);
	}
	return self_ns;
}
