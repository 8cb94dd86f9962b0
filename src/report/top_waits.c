// One pass over the rows, since the combinations of a thread and a stack can be as many as they are.
#include "report/top_waits.h"

#include "base/bulk.h"
#include "base/cancel.h"
#include "query/terms.h"
#include "report/glance.h"
#include "report/sheet.h"

#define COLUMNS "process, stack, thread, state, wait_ns, ready_ns, run_ns, waker_kind, waker_thread, waker_stack"

// In the order of COLUMNS.
enum {
	PROCESS,
	STACK,
	THREAD,
	STATE,
	WAIT,
	READY,
	RUN,
	SCANNED_COUNT
};

enum rank {
	RANK_WAIT,
	RANK_JOIN,
	RANK_DORMANT
};

struct wait {
	uint32_t id;
	enum rank rank;
	int64_t process, thread; // as their columns hold them; the thread is MISSING if there are several
	uint32_t path;           // one of its stacks
	int64_t wait_ns, count;
	struct value waker_kind, waker_thread;
	uint32_t waker_path;
};

struct merger {
	struct glance glance;
	struct terms columns;
	struct rows rows;
	struct strings places;
	uint32_t *place_by_path; // twice its id, plus 1 for a join; 0 until it is needed
	struct idmap id_by_key;  // of a wait, by process and place
	uint32_t *id_by_position;
	VEC(struct wait) waits;
	int64_t ready_ns;
	struct buffer text;
};

static void merger_cleanup(struct merger *merger)
{
	glance_cleanup(&merger->glance);
	vec_free(&merger->columns);
	rows_cleanup(&merger->rows);
	strings_cleanup(&merger->places);
	free(merger->place_by_path);
	idmap_cleanup(&merger->id_by_key);
	free(merger->id_by_position);
	vec_free(&merger->waits);
	buffer_cleanup(&merger->text);
}

static struct string describe_place(struct merger *merger, uint32_t path)
{
	merger->text.count = 0;
	glance_add_place(&merger->glance, path, &merger->text);
	return string_in(&merger->text);
}

static uint32_t find_place(struct merger *merger, uint32_t path)
{
	uint32_t *place = &merger->place_by_path[path];
	if (!*place) {
		struct string text = describe_place(merger, path);
		*place = 2 * strings_intern(&merger->places, text.text, text.length) +
		         glance_is_join(&merger->glance, path);
	}
	return *place;
}

// Returns the id of the row's wait.
static uint32_t merge_row(struct merger *merger, int64_t values[][BLOCK_ROWS], uint32_t row)
{
	int64_t process = values[PROCESS][row], thread = values[THREAD][row];
	uint32_t path = MAX(values[STACK][row], 0), place = find_place(merger, path);
	uint32_t *id = idmap_slot(&merger->id_by_key, idmap_pair(MAX(process, 0), place / 2));
	if (!*id) {
		*id = merger->waits.count + 1;
		vec_push(&merger->waits, (struct wait){*id, RANK_DORMANT, process, thread, path});
	}
	struct wait *wait = &merger->waits.items[*id - 1];
	if (values[RUN][row] > 0)
		wait->rank = MIN(wait->rank, place % 2 ? RANK_JOIN : RANK_WAIT);
	wait->wait_ns = add_saturating(wait->wait_ns, values[WAIT][row]);
	wait->count++;
	wait->thread = wait->thread == thread ? thread : MISSING;
	return *id;
}

static bool merge_rows(struct merger *merger, struct error *err)
{
	const struct rows *rows = &merger->rows;
	int64_t idle = strings_find(&rows->model->strings, "idle", strlen("idle"));
	merger->place_by_path = mem_zarray(rows->model->stacks->paths.count, sizeof(*merger->place_by_path));
	merger->id_by_position = bulk_array(rows->count, sizeof(*merger->id_by_position));
	for (uint32_t first = 0; first < rows->count; first += BLOCK_ROWS) {
		if (first % (256 * BLOCK_ROWS) == 0 && !cancel_check(err))
			return false;
		uint32_t count = MIN(BLOCK_ROWS, rows->count - first);
		int64_t values[SCANNED_COUNT][BLOCK_ROWS];
		for (unsigned i = 0; i < SCANNED_COUNT; i++)
			rows_read(rows, merger->columns.items[i].aggregate.column, first, count, values[i]);
		for (uint32_t row = 0; row < count; row++) {
			merger->ready_ns = add_saturating(merger->ready_ns, MAX(values[READY][row], 0));
			if (values[WAIT][row] > 0 && values[STATE][row] != idle)
				merger->id_by_position[first + row] = merge_row(merger, values, row);
		}
	}
	return true;
}

static int compare_waits(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;
	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns) : COMPARE(a->id, b->id);
}

// A query of its own for each wait that may be shown.
static bool find_waker(struct merger *merger, struct wait *wait, struct error *err)
{
	const struct rows *all = &merger->rows;
	SCOPED(rows) struct rows rows = {all->model, all->table, all->range, mem_zarray(wait->count, sizeof(uint32_t))};
	for (uint32_t position = 0; position < all->count; position++)
		if (merger->id_by_position[position] == wait->id)
			rows.ids[rows.count++] = rows_id(all, position);
	struct pivot pivot = {
	        {"switches", .chosen = &rows}, "waker_kind,waker_thread,waker_stack", "wait_ns", .limit = 1};
	SCOPED(result) struct result *wakers = NULL;
	if (!cancel_check(err) || !pivot_run(all->model, &pivot, &wakers, err))
		return false;
	wait->waker_kind = sheet_value(wakers, 0, "waker_kind");
	wait->waker_thread = sheet_value(wakers, 0, "waker_thread");
	wait->waker_path = sheet_integer(wakers, 0, "waker_stack");
	if (glance_is_exit(&merger->glance, wait->waker_path))
		wait->rank = RANK_DORMANT;
	return true;
}

// Leaves the waits that are to be shown. A waker can lower a wait's rank, so that the next gets its turn.
static bool choose_waits(struct merger *merger, const struct top_waits_query *query, struct error *err)
{
	size_t long_count = 0, kept = 0, settled = 0;
	VEC_FOR(wait, &merger->waits)
		if (wait->wait_ns >= query->least_ns)
			merger->waits.items[long_count++] = *wait;
	merger->waits.count = long_count;
	vec_sort(&merger->waits, compare_waits);
	VEC_FOR(wait, &merger->waits) {
		if (settled == query->limit || kept == 3 * query->limit)
			break;
		enum rank rank = wait->rank;
		if (!find_waker(merger, wait, err))
			return false;
		settled += wait->rank == rank;
		merger->waits.items[kept++] = *wait;
	}
	merger->waits.count = kept;
	vec_sort(&merger->waits, compare_waits);
	merger->waits.count = MIN(kept, query->limit);
	return true;
}

static void add_place(struct merger *merger, uint32_t path, struct result *result)
{
	struct string text = describe_place(merger, path);
	result_add(result, text.length ? result_keep(result, text.text, text.length) : (struct value){0});
}

static void add_wait(struct merger *merger, const struct wait *wait, struct result *result)
{
	struct value process = value_of(result->model, TYPE_TEXT, wait->process);
	struct value thread = value_of(result->model, TYPE_TEXT, wait->thread);
	result_add(result, value_integer(wait->wait_ns));
	result_add(result, value_integer(wait->count));
	result_add(result, process);
	result_add(result, thread);
	result_add(result, thread.kind ? thread : process);
	add_place(merger, wait->path, result);
	result_add(result, wait->waker_kind);
	result_add(result, wait->waker_thread);
	add_place(merger, wait->waker_path, result);
}

bool top_waits_find(struct model *model, const struct top_waits_query *query, struct result **result_out,
                    int64_t *ready_ns_out, struct error *err)
{
	SCOPED(merger) struct merger merger = {glance_over(model)};
	const struct table_decl *decl;
	if (!table_decl_find(query->from.table, &decl, err) || !terms_parse(decl, COLUMNS, &merger.columns, err) ||
	    !select_rows(model, decl, &query->from, terms_columns(&merger.columns), &merger.rows, err) ||
	    !merge_rows(&merger, err))
		return false;
	*ready_ns_out = merger.ready_ns;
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
