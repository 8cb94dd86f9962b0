#include "model/path/evidence.h"

#include "base/parallel.h"
#include "model/path/signs.h"
#include "model/schedule.h"
#include "model/stacks.h"

struct wanted {
	const char *column;
	const struct store **store_out; // or NULL
};

// The list ends with a zeroed entry, and starts with a column of times.
static bool load(struct model *model, const char *name, const struct wanted *wanted, struct table **table_out,
                 const int64_t **times_out, struct error *err)
{
	const struct table_decl *decl;
	if (!table_decl_find(name, &decl, err))
		return false;
	uint64_t columns = 0;
	for (const struct wanted *one = wanted; one->column; one++)
		columns |= 1ULL << column_decl_index(decl, one->column);
	if (!table_load(model, decl, columns, table_out, err))
		return false;
	const struct column *loaded = (*table_out)->columns;
	for (const struct wanted *one = wanted; one->column; one++)
		if (one->store_out)
			*one->store_out = loaded[column_decl_index(decl, one->column)].store;
	*times_out = loaded[column_decl_index(decl, wanted->column)].store->cells;
	return true;
}

#define WANTED(...) ((const struct wanted[]){__VA_ARGS__, {0}})

static inline uint32_t key_in_store(const void *store, uint32_t row)
{
	return store_get(store, row);
}

struct switch_sorter {
	struct evidence *evidence;
	uint32_t row_count;
	int64_t from_ns;
};

// A table that holds only a range has the last rows before it in any order.
static inline uint32_t key_of_run(const void *context, uint32_t row)
{
	const struct switch_sorter *sorter = context;
	const struct store *stores = sorter->evidence->switches.stores;
	int64_t in_ns = sorter->evidence->switches.in_ns[row];
	if (in_ns < sorter->from_ns &&
	    (in_ns == MISSING || store_get(&stores[SWITCH_ON_CPU], row) <= sorter->from_ns - in_ns))
		return NO_STRAND;
	return ((const uint16_t *)stores[SWITCH_CPU].cells)[row];
}

static void sort_switches(void *context, size_t job, unsigned worker)
{
	(void)worker;
	const struct switch_sorter sorter = *(const struct switch_sorter *)context;
	__auto_type switches = &sorter.evidence->switches;
	const struct store threads = switches->stores[SWITCH_THREAD];
	if (job)
		strands_fill(&switches->by_cpu, sorter.row_count, switches->cpu_codes, &sorter, key_of_run);
	else
		strands_fill(&switches->by_thread, sorter.row_count, threads.code_count, &threads, key_in_store);
}

static bool gather_switches(struct model *model, struct evidence *evidence, struct error *err)
{
	__auto_type switches = &evidence->switches;
	switches->has_losses = model->trace->row_counts[EVENT_lost] || model->trace->damage.count;
	struct table *table;
	if (!load(model, "switches",
	          WANTED({"time_ns"}, {"switch_out_ns"}, {"cpu"}, {"thread_key"}, {"state"}, {"wait_ns"},
	                 {switches->has_losses ? "ready_ns" : "wait_ns"}, {"on_cpu_ns"}, {"stack"}, {"waker_kind"},
	                 {"waker_thread_key"}, {"waker_stack"}, {"previous_thread_key"}, {"woke_another"}),
	          &table, &switches->in_ns, err))
		return false;
	switches->stores = table->stores;
	switches->out_ns = table->stores[SWITCH_OUT].cells;
	switches->cpu_codes = table->stores[SWITCH_CPU].code_count;
	switches->by_thread = (struct strands){switches->out_ns, switches->in_ns};
	switches->by_cpu = (struct strands){switches->in_ns};
	parallel_for(2, sort_switches,
	             &(struct switch_sorter){evidence, table->row_count, model_bounds(model).from_ns});
	return true;
}

static bool gather_samples(struct model *model, struct evidence *evidence, struct error *err)
{
	__auto_type samples = &evidence->samples;
	struct table *table;
	if (!load(model, "samples",
	          WANTED({"time_ns"}, {"thread_key", &samples->thread}, {"weight_ns", &samples->weight},
	                 {"stack", &samples->stack}),
	          &table, &samples->by_thread.times, err))
		return false;
	strands_fill(&samples->by_thread, table->row_count, model->threads.count, samples->thread, key_in_store);
	return true;
}

static uint32_t key_of_throttle(const void *context, uint32_t row)
{
	const struct evidence *evidence = context;
	return model_thread(evidence->model, store_get(evidence->throttles.thread, row))->process;
}

static bool gather_throttles(struct model *model, struct evidence *evidence, struct error *err)
{
	__auto_type throttles = &evidence->throttles;
	struct table *table;
	if (!load(model, "throttles",
	          WANTED({"time_ns"}, {"thread_key", &throttles->thread}, {"cpu", &throttles->cpu},
	                 {"cgroup", &throttles->cgroup}, {"refill_ns", &throttles->refill}),
	          &table, &throttles->by_process.times, err))
		return false;
	strands_fill(&throttles->by_process, table->row_count, model->processes.count, evidence, key_of_throttle);
	return true;
}

static uint32_t key_of_any_request(const void *context, uint32_t row)
{
	return ((const struct evidence *)context)->requests.all.times[row] == MISSING ? NO_STRAND : 0;
}

static uint32_t key_of_request(const void *context, uint32_t row)
{
	return key_of_any_request(context, row) | store_get(((const struct evidence *)context)->requests.thread, row);
}

static bool gather_requests(struct model *model, struct evidence *evidence, struct error *err)
{
	__auto_type requests = &evidence->requests;
	struct table *table;
	if (!load(model, "disk_io",
	          WANTED({"end_ns"}, {"thread_key", &requests->thread}, {"op", &requests->op},
	                 {"path", &requests->path}, {"disk", &requests->disk}),
	          &table, &requests->all.times, err))
		return false;
	requests->by_thread.times = requests->all.times;
	strands_fill(&requests->all, table->row_count, 1, evidence, key_of_any_request);
	strands_fill(&requests->by_thread, table->row_count, model->threads.count, evidence, key_of_request);
	return true;
}

static uint32_t key_if_it_lasts(const void *context, uint32_t row)
{
	const struct spanned *spanned = context;
	return store_get(spanned->length, row) == MISSING ? NO_STRAND : store_get(spanned->thread, row);
}

static bool gather_spanned(struct model *model, const char *name, const char *object, struct spanned *spanned,
                           struct error *err)
{
	struct table *table;
	if (!load(model, name,
	          WANTED({"time_ns"}, {"thread_key", &spanned->thread}, {"duration_ns", &spanned->length},
	                 {"op", &spanned->op}, {object, &spanned->object}),
	          &table, &spanned->by_thread.times, err))
		return false;
	strands_fill(&spanned->by_thread, table->row_count, model->threads.count, spanned, key_if_it_lasts);
	return true;
}

static uint32_t *find_last_threads(const struct model *model)
{
	uint32_t *last = mem_zarray(model->processes.count, sizeof(*last));
	for (uint32_t id = THREAD_IDLE + 1; id < model->threads.count; id++) {
		const struct thread *thread = &model->threads.items[id];
		if (thread->process && thread->end_ns >= model->threads.items[last[thread->process]].end_ns)
			last[thread->process] = id;
	}
	return last;
}

bool evidence_gather(struct model *model, struct evidence **evidence_out, struct error *err)
{
	SCOPED(evidence) struct evidence *evidence = mem_zalloc(sizeof(*evidence));
	evidence->model = model;
	if (!gather_switches(model, evidence, err) || !gather_samples(model, evidence, err) ||
	    !gather_throttles(model, evidence, err) || !gather_requests(model, evidence, err) ||
	    !gather_spanned(model, "faults", "path", &evidence->faults, err) ||
	    !gather_spanned(model, "network", "remote", &evidence->transfers, err))
		return false;
	evidence->signs = signs_read(model);
	evidence->last_threads = find_last_threads(model);
	*evidence_out = MOVE(evidence);
	return true;
}

size_t evidence_size_bytes(const struct evidence *evidence)
{
	size_t threads = evidence->model->threads.count;
	return sizeof(uint32_t) *
	       (2 * (size_t)evidence->switches.by_thread.starts[threads] + evidence->samples.by_thread.starts[threads]);
}

void evidence_free(struct evidence *evidence)
{
	strands_cleanup(&evidence->switches.by_thread);
	strands_cleanup(&evidence->switches.by_cpu);
	strands_cleanup(&evidence->samples.by_thread);
	strands_cleanup(&evidence->throttles.by_process);
	strands_cleanup(&evidence->requests.by_thread);
	strands_cleanup(&evidence->requests.all);
	strands_cleanup(&evidence->faults.by_thread);
	strands_cleanup(&evidence->transfers.by_thread);
	free(evidence->signs);
	free(evidence->last_threads);
	free(evidence);
}
