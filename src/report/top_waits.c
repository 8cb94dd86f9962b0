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

// A query of its own for each wait that is shown: all pairs of a stack and a waker can be as many as the rows.
static bool add_waker(struct merger *merger, const struct selection *from, size_t row, struct result *result,
                      struct error *err)
{
	SCOPED(buffer) struct buffer where = {0}, stack = {0};
	uint32_t path = sheet_integer(merger->groups, row, "stack");
	path_format(result->model, path, &stack);
	if (from->where)
		buffer_printf(&where, "(%s)", from->where);
	filter_add_text(&where, "process", sheet_text(merger->groups, row, "process").text);
	filter_add_text(&where, "stack", path ? buffer_text(&stack) : NULL);
	struct pivot pivot = {{from->table, from->range, buffer_text(&where)},
	                      "waker_kind,waker_thread,waker_stack",
	                      "wait_ns",
	                      .limit = 1};
	SCOPED(result) struct result *wakers = NULL;
	if (!pivot_run(result->model, &pivot, &wakers, err))
		return false;
	result_add(result, wakers->row_count ? sheet_value(wakers, 0, "waker_kind") : (struct value){0});
	result_add(result, wakers->row_count ? sheet_value(wakers, 0, "waker_thread") : (struct value){0});
	add_place(merger, wakers->row_count ? sheet_integer(wakers, 0, "waker_stack") : 0, result);
	return true;
}

static void add_wait(struct merger *merger, const struct wait *wait, struct result *result)
{
	const struct result *groups = merger->groups;
	result_add(result, value_integer(wait->wait_ns));
	result_add(result, value_integer(wait->count));
	result_add(result, sheet_value(groups, wait->row, "process"));
	result_add(result, wait->several_threads ? (struct value){0} : sheet_value(groups, wait->row, "thread"));
	add_place(merger, sheet_integer(groups, wait->row, "stack"), result);
}

bool top_waits_find(struct model *model, const struct selection *from, size_t limit, struct result **result_out,
                    int64_t *ready_ns_out, struct error *err)
{
	struct pivot pivot = {*from, "process,thread,state,stack", "wait_ns,ready_ns,run_ns,count"};
	SCOPED(result) struct result *groups = NULL;
	if (!pivot_run(model, &pivot, &groups, err))
		return false;
	*ready_ns_out = shares_total(groups, "ready_ns");
	SCOPED(merger) struct merger merger = {groups, glance_over(model)};
	for (size_t row = 0; row < groups->row_count; row++)
		merge_group(&merger, row);
	vec_sort(&merger.waits, compare_waits);

	SCOPED(result) struct result *result = result_create(model);
	result_add_column(result, "wait_ns", TYPE_DURATION);
	result_add_column(result, "count", TYPE_COUNT);
	static const char *const texts[] = {"process", "thread", "place", "waker_kind", "waker_thread", "waker_place"};
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		result_add_column(result, texts[i], TYPE_TEXT);
	for (size_t i = 0; i < MIN(limit, merger.waits.count); i++) {
		add_wait(&merger, &merger.waits.items[i], result);
		if (!add_waker(&merger, from, merger.waits.items[i].row, result, err))
			return false;
	}
	*result_out = MOVE(result);
	return true;
}
