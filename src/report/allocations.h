// What the reports on tables of allocations share.
#pragma once

#include "model/allocations.h"
#include "report/grouped.h"

#define ALLOCATION_GROUPING_NAMES "site", "stack", "leaks", "peak", "churn", "class"

// `term` counts allocations, and text calls that figure `calls`.
#define ALLOCATION_SIZES(term) \
	"sum(size) as allocated, sum(unfreed) as unfreed, " term \
	" as calls, max(size) as largest, peak(size) as peak, " \
	"sum(outstanding) as outstanding, sum(impact) as impact"

// clang-format off
#define LEAKS_GROUPING(term, keys) \
	{keys, "sum(unfreed) as unfreed, " term " as calls, min(time_ns) as first_ns, max(time_ns) as last_ns", \
	 "unfreed calls first_ns last_ns kind process site", IS_LEAKED}
#define PEAK_GROUPING(term, keys) \
	{keys, "sum(at_peak) as at_peak, " term " as calls", "at_peak calls kind process site", IS_AT_PEAK}
#define CHURN_GROUPING(term, keys) \
	{keys, term " as calls, avg(size) as mean_size, median(lifetime_ns) as median_life_ns", \
	 "calls mean_size median_life_ns kind process site", IS_SHORT_LIVED}

#define ALLOCATION_GROUPINGS(term, keys) \
	{"process, site", ALLOCATION_SIZES(term), "allocated peak outstanding impact calls process site"}, \
	{keys, ALLOCATION_SIZES(term), "allocated peak unfreed calls largest kind process"}, \
	LEAKS_GROUPING(term, keys), \
	PEAK_GROUPING(term, keys), \
	CHURN_GROUPING(term, keys), \
	{"process, class", "sum(size) as size, sum(impact) as impact, " term " as calls", "class size impact calls process"}
// clang-format on
