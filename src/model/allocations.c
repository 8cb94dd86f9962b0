#include "model/allocations.h"

#include <fnmatch.h>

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
		if (function->module && !matches(model_text(model, function->module).text, allocator_modules) &&
		    !matches(model_text(model, function->name).text, allocator_functions) &&
		    strcmp(model_text(model, function->name).text, "_start") != 0)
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

struct lives {
	const struct column *start, *end, *size, *process;
};

static struct range life_of(const struct lives *lives, uint32_t row)
{
	int64_t end_ns = column_get(lives->end, row);
	return (struct range){MAX(column_get(lives->start, row), 0), end_ns == MISSING ? INT64_MAX : end_ns};
}

static uint32_t process_of(const struct lives *lives, uint32_t row)
{
	return MAX(column_get(lives->process, row), 0);
}

static struct peak *find_peaks(const struct model *model, const struct lives *lives, uint32_t row_count)
{
	SCOPED(edges) struct edges edges = edges_for(row_count);
	struct range bounds = model_range(model, model->options.range);
	for (uint32_t row = 0; row < row_count; row++)
		edges_add(&edges, life_of(lives, row), bounds, column_get(lives->size, row), process_of(lives, row));
	return edges_find_peaks(&edges, model->processes.count);
}

bool allocations_at_peak(struct model *model, struct table *table, struct store *store_out, struct error *err)
{
	const struct table_decl *decl = table->decl;
	int start = column_decl_index(decl, decl->span.start), end = column_decl_index(decl, decl->span.end);
	int size = column_decl_index(decl, "size"), process = column_decl_index(decl, "process_key");
	if (!table_load(model, decl, 1ULL << start | 1ULL << end | 1ULL << size | 1ULL << process, &table, err))
		return false;
	struct lives lives = {&table->columns[start], &table->columns[end], &table->columns[size],
	                      &table->columns[process]};
	SCOPED(mem) struct peak *peaks = find_peaks(model, &lives, table->row_count);
	store_init(store_out, STORE_SMALL, table->row_count);
	for (uint32_t row = 0; row < table->row_count; row++) {
		struct peak peak = peaks[process_of(&lives, row)];
		if (peak.level && range_has(life_of(&lives, row), peak.time_ns))
			store_set(store_out, row, column_get(lives.size, row));
	}
	return true;
}
