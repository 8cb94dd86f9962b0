#include "model/allocations.h"

#include <fnmatch.h>
#include <pthread.h>

#include "model/peaks.h"
#include "model/stacks.h"

// clang-format off
static const char *const allocator_modules[] = {
        "libc.so*", "libc-2.*", "ld-linux*", "ld-musl*", "libstdc++*", "libc++*", "libjemalloc*", "libtcmalloc*",
        "libmimalloc*", "libwholetrace*", NULL,
};

// These are also linked or inlined into programs.
static const char *const allocator_functions[] = {
        "malloc", "calloc", "realloc", "xmalloc", "xcalloc", "xrealloc", "g_malloc*", "g_realloc*", "operator new*",
        "std::*", "__gnu_cxx::*", "alloc::*", "<alloc::*", "core::*", "__rust_*", "__rdl_*", NULL,
};
// clang-format on

static bool matches(const char *name, const char *const *patterns)
{
	for (; name && *patterns; patterns++)
		if (*name == **patterns && !fnmatch(*patterns, name, 0))
			return true;
	return false;
}

enum {
	FARTHEST_SITE = 64 // frames from the innermost
};

int64_t lookup_site(struct model *model, uint32_t cell)
{
	const struct stacks *stacks = model->stacks;
	for (unsigned left = FARTHEST_SITE; cell && lookup_in_kernel(model, cell) == 1 && left--;)
		cell = stacks->all.items[cell].parent;
	uint32_t path = stacks->all.items[cell].path;
	for (unsigned left = FARTHEST_SITE; path && left--; path = stacks->paths.items[path].parent) {
		const struct function *function = &stacks->functions.items[stacks->paths.items[path].function];
		const char *name = model_text(model, function->name).text;
		if (function->module && name && strcmp(name, "_start") != 0 && !matches(name, allocator_functions) &&
		    !matches(model_text(model, function->module).text, allocator_modules))
			return function->name;
	}
	return lookup_function(model, cell);
}

enum input {
	TIME,
	FREED,
	SIZE,
	UNFREED
};

// A class is a set of these.
enum {
	FREED_OUTSIDE = 1,
	ALLOCATED_OUTSIDE = 2
};

static int64_t input(const struct column *column, enum input which, uint32_t row)
{
	return store_get(column->inputs[which]->store, row);
}

// The end of a process frees nothing: what it left is what one is looking for.
int64_t allocation_class(const struct column *column, struct range range, uint32_t row)
{
	int64_t freed_ns = input(column, FREED, row), unfreed = input(column, UNFREED, row);
	bool ends_inside = freed_ns != MISSING && freed_ns < range.to_ns;
	if (ends_inside && unfreed == MISSING)
		return MISSING;
	return (input(column, TIME, row) < range.from_ns ? ALLOCATED_OUTSIDE : 0) |
	       (ends_inside && !unfreed ? 0 : FREED_OUTSIDE);
}

int64_t allocation_outstanding(const struct column *column, struct range range, uint32_t row)
{
	int64_t class = allocation_class(column, range, row);
	return class == MISSING ? MISSING : class & FREED_OUTSIDE ? input(column, SIZE, row) : 0;
}

int64_t allocation_impact(const struct column *column, struct range range, uint32_t row)
{
	int64_t class = allocation_class(column, range, row), size = input(column, SIZE, row);
	return class == MISSING ? MISSING : class == FREED_OUTSIDE ? size : class == ALLOCATED_OUTSIDE ? -size : 0;
}

enum {
	END = FREED, // the inputs of at_peak
	PROCESS = UNFREED,
	KEPT_RANGES = 64, // more than are ever asked about at once
	RECENT_PEAKS = 64
};

// When each process had the most, in the ranges that were last asked about.
struct peak_memo {
	pthread_mutex_t lock;
	uint64_t serial; // no other memo has it
	struct range bounds, ranges[KEPT_RANGES];
	size_t process_count, made_count;
	int64_t times_ns[]; // by range and process; MISSING for one that had nothing
};

void *allocation_peaks_create(const struct model *model)
{
	static _Atomic uint64_t last_serial;
	struct peak_memo *memo =
	        mem_zalloc(sizeof(*memo) + KEPT_RANGES * (model->processes.count + 1) * sizeof(int64_t));
	*memo = (struct peak_memo){PTHREAD_MUTEX_INITIALIZER, ++last_serial, model_range(model, model->options.range),
	                           .process_count = model->processes.count + 1};
	return memo;
}

static int64_t life_input(const struct column *column, unsigned which, uint32_t row)
{
	return column_get(column->inputs[which], row);
}

static struct range life_of(const struct column *column, uint32_t row)
{
	int64_t end_ns = life_input(column, END, row);
	return (struct range){MAX(life_input(column, TIME, row), 0), end_ns == MISSING ? INT64_MAX : end_ns};
}

static uint32_t process_of(const struct column *column, uint32_t row)
{
	return MAX(life_input(column, PROCESS, row), 0);
}

static bool is_same_range(struct range a, struct range b)
{
	return a.from_ns == b.from_ns && a.to_ns == b.to_ns;
}

// The caller holds the lock.
static const int64_t *find_peaks(const struct column *column, struct range range)
{
	struct peak_memo *memo = column->memo;
	for (size_t i = 0; i < MIN(memo->made_count, KEPT_RANGES); i++)
		if (is_same_range(memo->ranges[i], range))
			return memo->times_ns + i * memo->process_count;
	SCOPED(edges) struct edges edges = edges_for(column->table->row_count);
	struct range bounds = {MAX(range.from_ns, memo->bounds.from_ns), MIN(range.to_ns, memo->bounds.to_ns)};
	for (uint32_t row = 0; row < column->table->row_count; row++)
		edges_add(&edges, life_of(column, row), bounds, life_input(column, SIZE, row), process_of(column, row));
	SCOPED(mem) struct peak *peaks = edges_find_peaks(&edges, memo->process_count);
	size_t slot = memo->made_count++ % KEPT_RANGES;
	int64_t *times_ns = memo->times_ns + slot * memo->process_count;
	memo->ranges[slot] = range;
	for (size_t process = 0; process < memo->process_count; process++)
		times_ns[process] = peaks[process].level ? peaks[process].time_ns : MISSING;
	return times_ns;
}

int64_t allocation_at_peak(const struct column *column, struct range range, uint32_t row)
{
	// These spare nearly every row the lock.
	static _Thread_local struct recent_peak {
		uint64_t serial;
		struct range range;
		uint32_t process;
		int64_t time_ns;
	} recents[RECENT_PEAKS];
	struct peak_memo *memo = column->memo;
	uint32_t process = process_of(column, row);
	struct recent_peak *recent = &recents[process % RECENT_PEAKS];
	if (recent->serial != memo->serial || recent->process != process || !is_same_range(recent->range, range)) {
		pthread_mutex_lock(&memo->lock);
		*recent = (struct recent_peak){memo->serial, range, process, find_peaks(column, range)[process]};
		pthread_mutex_unlock(&memo->lock);
	}
	struct range life = life_of(column, row);
	return life.from_ns <= recent->time_ns && recent->time_ns < life.to_ns ? life_input(column, SIZE, row) : 0;
}
