// What the functions that look for one kind of trouble share. They change nothing in the model but what it has loaded.
#pragma once

#include "base/shell.h"
#include "base/units.h"
#include "query/bursts.h"
#include "report/findings.h"
#include "report/sheet.h"

struct finder {
	struct model *model;
	struct range range;
	struct findings *findings;
	struct error *err;
};

// In the order of their findings, each with the event that it cannot do without.
// clang-format off
#define DETECTORS(D) \
	D(lock_waits, switch) D(fault_storms, fault) D(random_io, disk_io) D(slow_disks, disk_io) \
	D(long_interrupts, interrupt) D(retransmits, network) D(growing_memory, counter) \
	D(process_storms, process_end) D(quotas, throttle) D(run_queues, switch) D(cpu_hogs, thread) \
	D(slow_frames, event)
// clang-format on

#define DECLARE_DETECTOR(name, event) bool find_##name(struct finder *finder);
DETECTORS(DECLARE_DETECTOR)

enum {
	MOST_OF_A_KIND = 3
};

// The bursts among a table's rows that meet a condition, which may be NULL.
bool finder_bursts(const struct finder *finder, const char *table, const char *where, const struct burst_query *query,
                   struct bursts *bursts);

// The first row of a pivot.
bool finder_first(const struct finder *finder, struct selection from, const char *group, const char *show,
                  struct result **result_out);

// The time that a pivot's row covers, by its columns from_ns and last_ns, which are starts, and longest_ns if it has
// one.
struct range finder_span(const struct finder *finder, const struct result *result, size_t row);

// Adds a finding. If it has a process, its condition starts by choosing that.
struct finding *finder_add(const struct finder *finder, struct finding finding);

bool finder_has_room(const struct finder *finder, const char *kind);

// A text of a pivot's first row, or a process's name; "[unknown]" if there is none.
const char *first_text(const struct result *result, const char *column);
const char *process_name(const struct model *model, int64_t key);

// Appends `before` and the place that a path stands for, if it has one.
void add_place(struct buffer *out, const struct model *model, const char *before, int64_t path);

static inline int64_t length_of(struct range range)
{
	return range.to_ns - range.from_ns;
}

static inline double ratio_of(int64_t part, int64_t whole)
{
	return whole > 0 ? (double)part / (double)whole : 0;
}

static inline int percent_of(int64_t part, int64_t whole)
{
	return (int)MIN(100 * ratio_of(part, whole) + 0.5, 1e6);
}

// The process that a burst's key, a `process_key`, stands for.
static inline uint32_t burst_process(const struct burst *burst)
{
	return (uint32_t)MAX(burst->key, 0);
}
