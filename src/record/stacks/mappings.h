// News of executable mappings: from the records of a perf event on each CPU, and from /proc for what is already there.
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"
#include "symbols/image.h"

struct mapping_notice {
	int64_t time_ns; // by the probes' clock; 0 for one that was found in /proc
	uint64_t sequence;
	uint32_t pid, tid; // in the recorder's PID namespace
	bool is_exec;      // no mapping: the process has a new, empty address space
	uint64_t start, size, offset;
	uint64_t device, inode;
	char *path;
};

// A stretch in which the kernel dropped records, or held a sampling event back.
struct perf_loss {
	int64_t from_ns, to_ns;
	uint64_t count;
	unsigned cpu;
	bool throttled;
};

struct perf_ring {
	int fd; // -1 while it is closed
	struct perf_event_mmap_page *page;
	int64_t last_ns, throttled_ns;
};

// What has been read and not yet used. It starts zeroed.
struct mapping_queue {
	VEC(struct mapping_notice) notices; // in time order from `next` on, after mapping_queue_sort
	size_t next;
	uint64_t sequence;
	VEC(struct perf_loss) losses;
};

// Opens a software event on one CPU, with the time fields that its records need. Returns the descriptor or -1.
int perf_open(struct perf_event_attr attr, unsigned cpu);

// Fails with ENODEV if the CPU is offline. The descriptor is readable when the ring is a quarter full or, with
// `is_eager`, holds anything.
bool perf_ring_open(struct perf_ring *ring, unsigned cpu, bool is_eager, struct error *err);
void perf_ring_close(struct perf_ring *ring);
void perf_ring_read(struct perf_ring *ring, unsigned cpu, struct mapping_queue *queue);

// Adds what one perf record says.
void mapping_queue_parse(struct mapping_queue *queue, struct perf_ring *ring, unsigned cpu, const void *record,
                         size_t size);
void mapping_queue_sort(struct mapping_queue *queue);

// The next notice if it is no later than `time_ns`; valid until the queue is read into or sorted.
static inline const struct mapping_notice *mapping_queue_take(struct mapping_queue *queue, int64_t time_ns)
{
	if (queue->next == queue->notices.count || queue->notices.items[queue->next].time_ns > time_ns)
		return NULL;
	return &queue->notices.items[queue->next++];
}

void mapping_queue_cleanup(struct mapping_queue *queue);

// Takes the next executable mapping from text in the form of /proc/PID/maps, which it changes and points into.
bool maps_next(char **text, struct mapping_notice *notice_out);
