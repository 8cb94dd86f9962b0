// Threads that wait for locks, and the holders that keep them waiting.
//
// A lock is known by the stack that waits for it, and its holder is the thread that ends the wait. Some pools let their
// idle workers queue on a lock whose holder waits for work; those waits are idleness too.
#include "base/bulk.h"
#include "base/search.h"
#include "query/terms.h"
#include "report/findings/finder.h"
#include "report/glance.h"
#include "report/shares.h"

// Those from `cpu` on are for later findings and the summary, each of which would read all the switches again.
#define COLUMNS \
	"stack, wait_ns, thread_key, waker_thread_key, switch_out_ns, time_ns, ready_ns, priority, process_key, " \
	"process, thread, tid, waker_thread, waker_stack, cpu, on_cpu_ns, run_ns, interrupt_ns, state, waker_kind"

// In the order of COLUMNS.
enum {
	STACK,
	WAIT,
	THREAD,
	HOLDER,
	SWITCH_OUT,
	SWITCH_IN,
	READY,
	PRIORITY,
	PROCESS
};

enum {
	LEAST_CONTENTION_NS = 100 * NS_PER_MS,
	LEAST_INVERSION_NS = 20 * NS_PER_MS,
	SHORTEST_EXAMINED_NS = 100 * NS_PER_US,
	MOST_HOPS = 1000,
	MOST_PREEMPTIONS = 8, // between a holder's last wait and its release of the lock
};

struct inversion {
	uint32_t position, holder_position;
	int64_t starved_ns;
};

struct survey {
	struct finder *finder;
	struct glance glance;
	struct terms columns;
	struct rows rows;          // not clipped
	VEC(uint8_t) kind_by_path; // an enum wait_kind, plus 1
	VEC(uint32_t) waits;       // positions of those for locks
	VEC(struct inversion) inversions;

	// The holders' rows by thread and then time, each with the time that they were ready before it.
	uint32_t *starts, *positions;
	int64_t *ready_before_ns;
	int64_t *idle_until_ns; // for those that wait for a lock; 0 until it is known
};

static void survey_cleanup(struct survey *survey)
{
	glance_cleanup(&survey->glance);
	vec_free(&survey->columns);
	rows_cleanup(&survey->rows);
	vec_free(&survey->kind_by_path);
	vec_free(&survey->waits);
	vec_free(&survey->inversions);
	free(survey->starts);
	free(survey->positions);
	free(survey->ready_before_ns);
	free(survey->idle_until_ns);
}

static int64_t get(const struct survey *survey, unsigned column, uint32_t position)
{
	return rows_get(&survey->rows, survey->columns.items[column].aggregate.column, position);
}

static uint32_t read_block(const struct survey *survey, unsigned column, uint32_t first, int64_t *values_out)
{
	uint32_t count = MIN(BLOCK_ROWS, survey->rows.count - first);
	rows_read(&survey->rows, survey->columns.items[column].aggregate.column, first, count, values_out);
	return count;
}

static enum wait_kind kind_of(struct survey *survey, int64_t path)
{
	if (path <= 0)
		return WAIT_OTHER;
	vec_extend_to(&survey->kind_by_path, (size_t)path + 1);
	uint8_t *kind = &survey->kind_by_path.items[path];
	return (*kind ? *kind : (*kind = 1 + glance_wait_kind(&survey->glance, path))) - 1;
}

// Returns their time.
static int64_t collect_waits(struct survey *survey)
{
	int64_t total_ns = 0, paths[BLOCK_ROWS], waits[BLOCK_ROWS];
	for (uint32_t first = 0; first < survey->rows.count; first += BLOCK_ROWS) {
		read_block(survey, STACK, first, paths);
		for (uint32_t i = 0, count = read_block(survey, WAIT, first, waits); i < count; i++) {
			if (waits[i] > 0 && kind_of(survey, paths[i]) == WAIT_LOCK) {
				vec_push(&survey->waits, first + i);
				total_ns = add_saturating(total_ns, waits[i]);
			}
		}
	}
	return total_ns;
}

// A counting sort, since each thread's rows are in time order already.
static void index_holders(struct survey *survey)
{
	size_t thread_count = survey->rows.model->threads.count;
	SCOPED(mem) bool *holds = mem_zarray(thread_count, sizeof(*holds));
	VEC_FOR(position, &survey->waits)
		holds[MAX(get(survey, HOLDER, *position), 0)] = true;
	holds[0] = false;
	uint32_t *starts = survey->starts = mem_zarray(thread_count + 2, sizeof(*starts));
	int64_t threads[BLOCK_ROWS], ready[BLOCK_ROWS];
	for (uint32_t first = 0; first < survey->rows.count; first += BLOCK_ROWS)
		for (uint32_t i = 0, count = read_block(survey, THREAD, first, threads); i < count; i++)
			starts[MAX(threads[i], 0) + 2] += holds[MAX(threads[i], 0)];
	for (size_t thread = 0; thread < thread_count; thread++)
		starts[thread + 2] += starts[thread + 1];
	uint32_t total = starts[thread_count + 1];
	survey->positions = bulk_array(total, sizeof(uint32_t));
	survey->idle_until_ns = bulk_array(total, sizeof(int64_t));
	survey->ready_before_ns = bulk_array(total + 1, sizeof(int64_t));
	for (uint32_t first = 0; first < survey->rows.count; first += BLOCK_ROWS) {
		read_block(survey, READY, first, ready);
		for (uint32_t i = 0, count = read_block(survey, THREAD, first, threads); i < count; i++) {
			if (holds[MAX(threads[i], 0)]) {
				uint32_t at = starts[threads[i] + 1]++;
				survey->positions[at] = first + i;
				survey->ready_before_ns[at + 1] = MAX(ready[i], 0);
			}
		}
	}
	survey->ready_before_ns[0] = 0;
	for (uint32_t at = 0; at < total; at++)
		survey->ready_before_ns[at + 1] =
		        add_saturating(survey->ready_before_ns[at], survey->ready_before_ns[at + 1]);
}

// The index after the holder's last switch-in up to a time.
static uint32_t index_after(const struct survey *survey, int64_t holder, int64_t time_ns)
{
	const uint32_t *positions = survey->positions + survey->starts[holder];
	return survey->starts[holder] + COUNT_BEFORE(survey->starts[holder + 1] - survey->starts[holder], at,
	                                             get(survey, SWITCH_IN, positions[at]) <= time_ns);
}

// When the lock's holders last stopped waiting for work before one let go of it at a time, or -1. Along a queue each
// holder has it from the one before.
static int64_t idle_until(struct survey *survey, int64_t holder, int64_t time_ns, unsigned hops)
{
	if (holder <= 0 || hops == MOST_HOPS)
		return -1;
	uint32_t end = index_after(survey, holder, time_ns);
	for (uint32_t at = end; at > survey->starts[holder] && end - at < MOST_PREEMPTIONS; at--) {
		uint32_t position = survey->positions[at - 1];
		int64_t from_ns = get(survey, SWITCH_OUT, position), length_ns = get(survey, WAIT, position);
		if (length_ns <= 0 || from_ns == MISSING)
			continue;
		enum wait_kind kind = kind_of(survey, get(survey, STACK, position));
		if (kind != WAIT_LOCK)
			return kind == WAIT_WORK ? get(survey, SWITCH_IN, position) : -1;
		int64_t *known = &survey->idle_until_ns[at - 1];
		if (!*known)
			*known = idle_until(survey, get(survey, HOLDER, position), from_ns + length_ns, hops + 1);
		return *known;
	}
	return -1;
}

// The time in the wait that a holder of lower priority spent ready, but not running.
static int64_t starved_time(const struct survey *survey, uint32_t position, uint32_t end, struct range wait)
{
	int64_t holder = get(survey, HOLDER, position), priority = get(survey, PRIORITY, position);
	int64_t other = get(survey, PRIORITY, survey->positions[end - 1]);
	if (priority == MISSING || other == MISSING ||
	    (survey->rows.model->is_windows ? other >= priority : other <= priority))
		return 0;
	uint32_t first = index_after(survey, holder, wait.from_ns);
	if (first >= end)
		return 0;
	uint32_t earliest = survey->positions[first];
	int64_t early_ns = wait.from_ns - (get(survey, SWITCH_IN, earliest) - MAX(get(survey, READY, earliest), 0));
	return survey->ready_before_ns[end] - survey->ready_before_ns[first] - MAX(early_ns, 0);
}

// False if the wait is idleness or an inversion, and so not plain contention.
static bool examine(struct survey *survey, uint32_t position)
{
	int64_t length_ns = get(survey, WAIT, position);
	if (length_ns < SHORTEST_EXAMINED_NS)
		return true;
	int64_t holder = get(survey, HOLDER, position), from_ns = get(survey, SWITCH_OUT, position);
	if (holder <= 0 || from_ns == MISSING)
		return get(survey, SWITCH_IN, position) < survey->rows.model->end_ns;
	struct range wait = {from_ns, from_ns + length_ns};
	uint32_t end = index_after(survey, holder, wait.to_ns);
	if (end == survey->starts[holder])
		return true;
	if (idle_until(survey, holder, wait.to_ns, 0) > from_ns + length_ns / 2)
		return false;
	int64_t starved_ns = starved_time(survey, position, end, wait);
	if (starved_ns < LEAST_INVERSION_NS || starved_ns < length_ns / 3)
		return true;
	vec_push(&survey->inversions, (struct inversion){position, survey->positions[end - 1], starved_ns});
	return false;
}

static const char *thread_name(const struct model *model, int64_t key)
{
	const char *name = model_text(model, model_thread(model, MAX(key, 0))->name).text;
	return name ? name : "[unknown]";
}

static void add_inversion(struct survey *survey, const struct inversion *worst, size_t count)
{
	const struct model *model = survey->rows.model;
	uint32_t position = worst->position;
	int64_t from_ns = get(survey, SWITCH_OUT, position), wait_ns = get(survey, WAIT, position);
	int64_t thread = get(survey, THREAD, position);
	struct range bounds = model_range(model, survey->finder->range);
	struct range range = {MAX(from_ns, bounds.from_ns), MIN(from_ns + wait_ns, bounds.to_ns)};
	struct finding *finding =
	        finder_add(survey->finder, (struct finding){"priority_inversion", range, .command = "why",
	                                                    .table = "switches", .graph = "thread_lanes"});
	finding->process = MAX(get(survey, PROCESS, position), 0);
	buffer_printf(&finding->title, "Priority inversion: %s", thread_name(model, thread));
	buffer_printf(&finding->evidence, "With priority %d it waited %s for a lock",
	              (int)get(survey, PRIORITY, position), format_duration(wait_ns).text);
	add_place(&finding->evidence, model, " in ", get(survey, STACK, position));
	buffer_printf(&finding->evidence,
	              ". The holder, %s, with the lower priority %d, was kept from a CPU for %s of that.",
	              thread_name(model, get(survey, HOLDER, position)),
	              (int)get(survey, PRIORITY, worst->holder_position), format_duration(worst->starved_ns).text);
	if (count > 1)
		buffer_printf(&finding->evidence, " This is the worst of %zu such waits.", count);
	buffer_printf(&finding->arguments, "--tid %d", model_thread(model, MAX(thread, 0))->tid);
}

static int compare_inversions(const void *left, const void *right)
{
	const struct inversion *a = left, *b = right;
	return a->starved_ns != b->starved_ns ? COMPARE(b->starved_ns, a->starved_ns)
	                                      : COMPARE(a->position, b->position);
}

// The worst of each process.
static void add_inversions(struct survey *survey)
{
	vec_sort(&survey->inversions, compare_inversions);
	SCOPED(mem) size_t *counts = mem_zarray(survey->rows.model->processes.count, sizeof(*counts));
	VEC_FOR(inversion, &survey->inversions)
		counts[MAX(get(survey, PROCESS, inversion->position), 0)]++;
	VEC_FOR(inversion, &survey->inversions) {
		size_t count = EXCHANGE(counts[MAX(get(survey, PROCESS, inversion->position), 0)], 0);
		if (count && finder_has_room(survey->finder, "priority_inversion"))
			add_inversion(survey, inversion, count);
	}
}

static bool add_contention(struct survey *survey, const struct burst *burst)
{
	struct finder *finder = survey->finder;
	SCOPED(rows)
	struct rows rows = {finder->model, survey->rows.table, burst->range,
	                    mem_zarray(survey->waits.count, sizeof(uint32_t))};
	VEC_FOR(position, &survey->waits)
		if (get(survey, PROCESS, *position) == burst->key &&
		    get(survey, SWITCH_OUT, *position) < burst->range.to_ns &&
		    get(survey, SWITCH_IN, *position) >= burst->range.from_ns)
			rows.ids[rows.count++] = rows_id(&survey->rows, *position);
	struct selection from = {"switches", burst->range, .chosen = &rows};
	SCOPED(result) struct result *place = NULL, *waiters = NULL;
	if (!finder_first(finder, from, "stack, waker_thread, waker_stack", "sum(wait_ns) as wait_ns, count", &place) ||
	    !finder_first(finder, from, "tid", "sum(wait_ns) as wait_ns", &waiters))
		return false;
	struct finding *finding =
	        finder_add(finder, (struct finding){"lock_contention", burst->range, burst_process(burst),
	                                            .command = "why", .table = "switches", .graph = "thread_lanes"});
	int64_t count = shares_total(place, "count");
	buffer_printf(&finding->title, "Lock contention: %s", process_name(finder->model, burst->key));
	buffer_printf(&finding->evidence, "%zu thread%s waited for locks %s time%s, for %s in all",
	              waiters->full_row_count, waiters->full_row_count == 1 ? "" : "s", format_count(count).text,
	              count == 1 ? "" : "s", format_duration(shares_total(place, "wait_ns")).text);
	add_place(&finding->evidence, finder->model, ", most of all in ", sheet_integer(place, 0, "stack"));
	if (sheet_text(place, 0, "waker_thread").text) {
		buffer_printf(&finding->evidence, ", until %s let go", first_text(place, "waker_thread"));
		add_place(&finding->evidence, finder->model, " in ", sheet_integer(place, 0, "waker_stack"));
	}
	buffer_add_char(&finding->evidence, '.');
	buffer_printf(&finding->arguments, "--tid %d", (int)sheet_integer(waiters, 0, "tid"));
	return true;
}

static bool add_contentions(struct survey *survey)
{
	struct finder *finder = survey->finder;
	SCOPED(rows)
	struct rows rows = {finder->model, survey->rows.table, finder->range,
	                    mem_zarray(survey->waits.count, sizeof(uint32_t))};
	VEC_FOR(position, &survey->waits)
		rows.ids[rows.count++] = rows_id(&survey->rows, *position);
	struct burst_query query = {"process_key", "sum(wait_ns)", NS_PER_S / 4, LEAST_CONTENTION_NS};
	SCOPED(vec) struct bursts bursts = {0};
	if (!bursts_find(&rows, &query, &bursts, finder->err))
		return false;
	VEC_FOR(burst, &bursts)
		if (burst_process(burst) && finder_has_room(finder, "lock_contention") &&
		    !add_contention(survey, burst))
			return false;
	return true;
}

// Its threads wait for each other as it starts, which is nothing for the user to mend.
static bool is_recorder(const struct survey *survey, uint32_t position)
{
	return !strcmp(process_name(survey->rows.model, get(survey, PROCESS, position)), "wholetrace");
}

bool find_lock_waits(struct finder *finder)
{
	SCOPED(survey) struct survey survey = {finder, glance_over(finder->model)};
	const struct table_decl *decl;
	if (!table_decl_find("switches", &decl, finder->err) ||
	    !terms_parse(decl, COLUMNS, &survey.columns, finder->err) ||
	    !rows_open(finder->model, decl, finder->range, terms_columns(&survey.columns), &survey.rows, finder->err))
		return false;
	survey.rows.range = (struct range){0};
	if (collect_waits(&survey) < LEAST_INVERSION_NS)
		return true;
	index_holders(&survey);
	size_t kept = 0;
	VEC_FOR(position, &survey.waits)
		if (!is_recorder(&survey, *position) && examine(&survey, *position))
			survey.waits.items[kept++] = *position;
	survey.waits.count = kept;
	add_inversions(&survey);
	return add_contentions(&survey);
}
