// One .etl file: its header, its clock, and where its buffers are.
//
// A file is a run of buffers, each filled by one CPU, in the order in which they were flushed. It has no index.
#pragma once

#include "base/error.h"
#include "import/etl/record.h"

struct etl_buffer {
	struct cursor stored;
	int64_t sequence;
	uint32_t size; // of its records, once expanded
	uint16_t cpu;
	bool is_compressed, is_cut;
	bool follows_loss; // Windows dropped events or buffers before it
	bool is_header;
};

// ETW's times in wall_start, wall_end and wall_boot count 100 ns from 1601.
struct etl_file {
	const char *name;               // borrowed; may be NULL
	VEC(struct etl_buffer) buffers; // by CPU, and then by time
	int64_t wall_start, wall_end, wall_boot;
	uint32_t build, cpu_count, cpu_mhz, mode, clock, lost_events, lost_buffers;
	uint16_t compression;
	uint8_t major, minor, pointer_size;
	bool has_wrapped;     // it is a ring, whose oldest buffers may be gone
	bool is_cut;          // it ends early
	size_t damaged_bytes; // that are in no buffer

	uint64_t frequency, tick_ns, tick_fraction;
	int64_t origin_ticks, origin_ns; // one moment on its clock and on the recording's
	int64_t start_ns, latest_ns;     // on the recording's: its header, and the last time that is plausible
};

bool etl_file_recognises(struct cursor head);

// Borrows the bytes. The file needs cleaning up even if this fails.
bool etl_file_open(struct etl_file *file, struct cursor bytes, struct error *err);

// The records of a buffer, in the file or in `room`. A cursor that has failed if they cannot be expanded.
struct cursor etl_file_records(const struct etl_file *file, const struct etl_buffer *buffer, struct buffer *room);

// Puts `file` on the timeline that starts with `first`.
void etl_file_align(struct etl_file *file, const struct etl_file *first);

// Whether both were written between one boot and the next.
bool etl_file_shares_boot(const struct etl_file *a, const struct etl_file *b);

// Nanoseconds from one of ETW's wall times to another, within about 140 years.
int64_t etl_wall_ns(int64_t from, int64_t to);

#define ETL_FARTHEST_NS (1LL << 60)
#define ETL_DAY_NS (86400 * 1000000000LL)

static inline int64_t etl_duration_ns(const struct etl_file *file, uint64_t ticks)
{
	__uint128_t ns = (__uint128_t)ticks * file->tick_ns + ((__uint128_t)ticks * file->tick_fraction >> 64);
	return (int64_t)MIN(ns, ETL_FARTHEST_NS);
}

static inline int64_t etl_time_ns(const struct etl_file *file, int64_t ticks)
{
	uint64_t since = (uint64_t)ticks - (uint64_t)file->origin_ticks;
	return file->origin_ns +
	       (ticks >= file->origin_ticks ? etl_duration_ns(file, since) : -etl_duration_ns(file, -since));
}

void etl_file_cleanup(struct etl_file *file);

// As xperf's -ClockType has it.
const char *etl_file_clock_name(const struct etl_file *file);
