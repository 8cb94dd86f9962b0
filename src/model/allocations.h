// What every table of allocations has: columns that class its rows by a range, and the presets and graphs over them.
//
// The table itself has time_ns, freed_ns, lifetime_ns, size, unfreed, stack and the columns of a thread.
#pragma once

#include "model/lookups.h"

// The innermost function that is not the kernel's, an allocator's or a standard library's.
lookup lookup_site;

int64_t allocation_class(const struct column *column, struct range range, uint32_t row);
int64_t allocation_outstanding(const struct column *column, struct range range, uint32_t row);
int64_t allocation_impact(const struct column *column, struct range range, uint32_t row);
int64_t allocation_at_peak(const struct column *column, struct range range, uint32_t row);
void *allocation_peaks_create(const struct model *model);

#define ALLOCATION_INPUTS .inputs = {"time_ns", "freed_ns", "size", "unfreed"}

#define IS_LEAKED "unfreed > 0"
#define IS_AT_PEAK "at_peak > 0"
#define IS_SHORT_LIVED "lifetime_ns < 1000000 AND unfreed = 0"

// clang-format off
// `end` names the column at which the table's span ends.
#define ALLOCATION_COLUMNS(size_store, stack_store, end) \
	{"site", TYPE_TEXT, stack_store, lookup_site, "The program's function that allocated it"}, \
	{"class", TYPE_TEXT, size_store, NULL, \
	 "AIFI, AIFO, AOFI or AOFO: allocated inside or outside the range, and freed inside or outside it", \
	 .in_range = allocation_class, ALLOCATION_INPUTS, .labels = {"AIFI", "AIFO", "AOFI", "AOFO"}}, \
	{"outstanding", TYPE_BYTES, size_store, NULL, "The size if no call had freed it by the range's end, or 0", \
	 .in_range = allocation_outstanding, ALLOCATION_INPUTS}, \
	{"impact", TYPE_BYTES, size_store, NULL, "Its change to the bytes in use: the size for AIFO, minus that for AOFI, or 0", \
	 .in_range = allocation_impact, ALLOCATION_INPUTS}, \
	{"at_peak", TYPE_BYTES, size_store, NULL, "The size if it was there when its process had the most in the range, or 0", \
	 .in_range = allocation_at_peak, .inputs = {"time_ns", end, "size", "process_key"}, \
	 .make_memo = allocation_peaks_create}

enum {
	ALLOCATIONS_BY_PROCESS,
	ALLOCATIONS_BY_SITE,
	ALLOCATIONS_BY_STACK,
	ALLOCATIONS_BY_CLASS,
	ALLOCATIONS_LEAKED,
	ALLOCATIONS_AT_PEAK,
	ALLOCATIONS_SHORT_LIVED,
	ALLOCATIONS_COUNTED,
	ALLOCATION_PRESET_COUNT
};

// `calls` is the term that counts allocations. A table's own presets follow these.
#define ALLOCATION_PRESETS(calls) \
	{"By process", "process, pid", calls ", peak(size), sum(outstanding), sum(impact)", "sum(size)"}, \
	{"Outstanding by site", "site, stack", "sum(outstanding), sum(impact), peak(size), sum(size), " calls}, \
	{"Allocated by stack", "process, stack", calls ", peak(size), max(size), avg(lifetime_ns)", "sum(size)"}, \
	{"By class in the range", "class, process, stack", "sum(size), sum(impact), " calls}, \
	{"Never freed", "process, site, stack", "sum(size), " calls, NULL, IS_LEAKED}, \
	{"At the peak", "process, site, stack", "sum(at_peak), " calls, NULL, IS_AT_PEAK}, \
	{"Short-lived", "process, site, stack", "avg(size), avg(lifetime_ns)", "count", IS_SHORT_LIVED}, \
	{"Counted by stack", "process, stack", "avg(size), max(size)", "count"}

#define ALLOCATION_GRAPHS \
	{"outstanding", "Outstanding bytes by process", GRAPH_AREAS, "process", "level(size)", \
	 .preset = ALLOCATIONS_BY_PROCESS}, \
	{"sites", "Outstanding bytes by site", GRAPH_AREAS, "site", "level(size)", .preset = ALLOCATIONS_BY_SITE}, \
	{"leaks", "Never freed, by site", GRAPH_AREAS, "site", "level(size)", IS_LEAKED, ALLOCATIONS_LEAKED}, \
	{"allocated", "Bytes allocated", GRAPH_BARS, "process", "sum(size)", .preset = ALLOCATIONS_BY_STACK}, \
	{"count", "Allocations", GRAPH_BARS, "process", "count", .preset = ALLOCATIONS_COUNTED}, \
	{"churn", "Short-lived allocations by site", GRAPH_BARS, "site", "count", IS_SHORT_LIVED, \
	 ALLOCATIONS_SHORT_LIVED}
// clang-format on
