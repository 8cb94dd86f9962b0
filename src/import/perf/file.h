// The container of perf.data: its events, what its header says, and its records in time order.
#pragma once

#include <linux/perf_event.h>

#include "import/linux/tracepoints.h"
#include "symbols/image.h"

#define KERNEL_PATH "[kernel.kallsyms]"

// Those that perf writes itself.
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_AUXTRACE = 71,
	RECORD_THREAD_MAP = 73,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_TYPES
};

struct perf_event {
	struct perf_event_attr attr;
	const char *name;
	uint64_t sample_count;
	double period_sum;
	double early_ns; // with a frequency: by how much samples came too soon while the kernel sought their period
	// To tell how long a fixed period lasts: times between samples of one thread.
	VEC(uint64_t) gaps_ns;
	uint64_t last_ns;
	int32_t last_tid;

	bool is_cpu_time;
	double ns_per_count;
	uint32_t name_id;
	struct tracepoint_kind *tracepoint;
};

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body;
};

struct perf_file {
	struct import *import;
	struct tracepoints *tracepoints;
	VEC(struct perf_event) events;
	struct idmap events_by_id;                 // each is an index plus 1
	const char *host, *release, *architecture; // NULL if unknown
	struct strings paths;
	VEC(struct build_id) build_ids; // by the id of the path
	struct {
		int64_t wall_ns, own_ns;
	} clock; // one moment by both, or zeros

	// Those from before the recording have time 0. One without a time of its own has that of the one before it.
	VEC(struct perf_entry {
		uint64_t time_ns;
		const uint8_t *bytes;
	}) entries;
	uint64_t counts[RECORD_TYPES];
	uint64_t latest_ns;
	bool lacks_records; // it is cut or damaged among them
	struct arena arena;
};

// `file` starts zeroed but for its first two members.
bool perf_file_read(struct perf_file *file, struct error *err);
void perf_file_cleanup(struct perf_file *file);

// Of an entry.
static inline struct perf_record perf_record_at(const uint8_t *bytes)
{
	struct perf_event_header header;
	memcpy(&header, bytes, sizeof(header));
	return (struct perf_record){header.type, header.misc,
	                            cursor_over(bytes + sizeof(header), header.size - sizeof(header))};
}

// NULL for an id that the file does not list.
static inline struct perf_event *perf_event_by_id(const struct perf_file *file, uint64_t id)
{
	uint32_t number = idmap_get(&file->events_by_id, id);
	return number ? &file->events.items[number - 1] : NULL;
}

// Ends at a terminator or with the bytes, and lasts as long as the file.
const char *perf_keep_text(struct perf_file *file, struct cursor bytes);

// What the header holds for a feature's bit.
void perf_read_feature(struct perf_file *file, uint64_t feature, struct cursor in);
void perf_read_build_id(struct perf_file *file, struct perf_record record);
void perf_read_tracing_data(struct perf_file *file, struct cursor in);

// Names the events, and decides which of them measure CPU time, and how much.
void perf_weigh_events(struct perf_file *file);
void perf_count_sample(struct perf_event *event, uint64_t time_ns, int32_t tid, uint64_t period);
