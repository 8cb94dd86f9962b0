#include "report/top_waits.h"

#include "report/filter.h"
#include "report/glance.h"
#include "report/shares.h"
#include "report/sheet.h"

enum rank {
	RANK_WAIT,
	RANK_JOIN,
	RANK_DORMANT
};

struct wait {
	enum rank rank;
	size_t row; // of its largest group
	int64_t wait_ns, count;
	bool several_threads;
	struct value waker_kind, waker_thread;
	uint32_t waker_path;
};

struct merger {
	const struct result *groups;
	struct glance glance;
	struct strings keys; // key `id` is that of wait `id - 1`
	VEC(struct wait) waits;
	struct buffer text;
};

static void merger_cleanup(struct merger *merger)
{
	glance_cleanup(&merger->glance);
	strings_cleanup(&merger->keys);
	vec_free(&merger->waits);
	buffer_cleanup(&merger->text);
}

static void merge_group(struct merger *merger, size_t row)
{
	const struct result *groups = merger->groups;
	struct string state = sheet_text(groups, row, "state"), process = sheet_text(groups, row, "process");
	int64_t wait_ns = sheet_integer(groups, row, "wait_ns");
	if (!wait_ns || (state.text && !strcmp(state.text, "idle")))
		return;
	uint32_t path = sheet_integer(groups, row, "stack");
	enum rank rank = glance_is_join(&merger->glance, path) ? RANK_JOIN : RANK_WAIT;
	if (!sheet_integer(groups, row, "run_ns"))
		rank = RANK_DORMANT;

	merger->text.count = 0;
	buffer_add(&merger->text, process.text, process.length);
	buffer_add_char(&merger->text, '\0');
	glance_add_place(&merger->glance, path, &merger->text);
	uint32_t id = strings_intern(&merger->keys, merger->text.items, merger->text.count);
	if (id > merger->waits.count)
		vec_push(&merger->waits, (struct wait){rank, row});
	struct wait *wait = &merger->waits.items[id - 1];
	wait->rank = MIN(wait->rank, rank);
	wait->wait_ns += MIN(wait_ns, INT64_MAX - wait->wait_ns);
	wait->count += sheet_integer(groups, row, "count");
	wait->several_threads |= sheet_text(groups, row, "thread").text != sheet_text(groups, wait->row, "thread").text;
}

static int compare_waits(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns) : COMPARE(a->row, b->row);
}

static void add_place(struct merger *merger, uint32_t path, struct result *result)
{
	merger->text.count = 0;
	glance_add_place(&merger->glance, path, &merger->text);
	result_add(result, merger->text.count ? result_keep(result, merger->text.items, merger->text.count)
	                                      : (struct value){0});
}

// A query of its own for each wait that may be shown: all pairs of a stack and a waker can be as many as the rows.
static bool find_waker(struct merger *merger, const struct selection *from, struct wait *wait, struct error *err)
{
	struct model *model = merger->groups->model;
	SCOPED(buffer) struct buffer where = {0}, stack = {0};
	uint32_t path = sheet_integer(merger->groups, wait->row, "stack");
	path_format(model, path, &stack);
	if (from->where)
		buffer_printf(&where, "(%s)", from->where);
	filter_add_text(&where, "process", sheet_text(merger->groups, wait->row, "process").text);
	filter_add_text(&where, "stack", path ? buffer_text(&stack) : NULL);
	struct selection same = {from->table, from->range, buffer_text(&where)};
	SCOPED(result) struct result *wakers = NULL;
	if (!pivot_run(model, &(struct pivot){same, "waker_kind,waker_thread,waker_stack", "wait_ns", .limit = 1},
	               &wakers, err))
		return false;
	if (wakers->row_count) {
		wait->waker_kind = sheet_value(wakers, 0, "waker_kind");
		wait->waker_thread = sheet_value(wakers, 0, "waker_thread");
		wait->waker_path = sheet_integer(wakers, 0, "waker_stack");
	}
	if (glance_is_exit(&merger->glance, wait->waker_path))
		wait->rank = RANK_DORMANT;
	return true;
}

// Leaves the waits that are to be shown. A waker can lower a wait's rank, so that the next gets its turn.
static bool choose_waits(struct merger *merger, const struct top_waits_query *query, struct error *err)
{
	vec_sort(&merger->waits, compare_waits);
	size_t kept = 0, settled = 0;
	VEC_FOR(wait, &merger->waits) {
		if (wait->wait_ns < query->least_ns || settled == query->limit || kept == 3 * query->limit)
			continue;
		enum rank rank = wait->rank;
		if (!find_waker(merger, &query->from, wait, err))
			return false;
		settled += wait->rank == rank;
		merger->waits.items[kept++] = *wait;
	}
	merger->waits.count = kept;
	vec_sort(&merger->waits, compare_waits);
	merger->waits.count = MIN(kept, query->limit);
	return true;
}

static void add_wait(struct merger *merger, const struct wait *wait, struct result *result)
{
	const struct result *groups = merger->groups;
	struct value process = sheet_value(groups, wait->row, "process");
	struct value thread = wait->several_threads ? (struct value){0} : sheet_value(groups, wait->row, "thread");
	result_add(result, value_integer(wait->wait_ns));
	result_add(result, value_integer(wait->count));
	result_add(result, process);
	result_add(result, thread);
	result_add(result, thread.kind ? thread : process);
	add_place(merger, sheet_integer(groups, wait->row, "stack"), result);
	result_add(result, wait->waker_kind);
	result_add(result, wait->waker_thread);
	add_place(merger, wait->waker_path, result);
}

bool top_waits_find(struct model *model, const struct top_waits_query *query, struct result **result_out,
                    int64_t *ready_ns_out, struct error *err)
{
	struct pivot pivot = {query->from, "process,thread,state,stack", "wait_ns,ready_ns,run_ns,count"};
	SCOPED(result) struct result *groups = NULL;
	if (!pivot_run(model, &pivot, &groups, err))
		return false;
	*ready_ns_out = shares_total(groups, "ready_ns");
	SCOPED(merger) struct merger merger = {groups, glance_over(model)};
	for (size_t row = 0; row < groups->row_count; row++)
		merge_group(&merger, row);
	if (!choose_waits(&merger, query, err))
		return false;

	struct result *result = *result_out = result_create(model);
	result_add_column(result, "wait_ns", TYPE_DURATION);
	result_add_column(result, "count", TYPE_COUNT);
	static const char *const texts[] = {"process",    "thread",       "waiter",     "place",
	                                    "waker_kind", "waker_thread", "waker_place"};
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		result_add_column(result, texts[i], TYPE_TEXT);
	VEC_FOR(wait, &merger.waits)
		add_wait(&merger, wait, result);
	return true;
}
