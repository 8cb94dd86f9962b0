// A subject turns some of the kernel's records into events. Each is a file here, and a name in the list of kernel.c.
#pragma once

#include "import/etl/etl.h"

enum etl_group {
	GROUP_HEADER = 0x00,
	GROUP_DISK = 0x01,
	GROUP_MEMORY = 0x02,
	GROUP_PROCESS = 0x03,
	GROUP_FILE = 0x04,
	GROUP_THREAD = 0x05,
	GROUP_TCP = 0x06,
	GROUP_UDP = 0x08,
	GROUP_REGISTRY = 0x09,
	GROUP_CONFIG = 0x0b,
	GROUP_PERFINFO = 0x0f,
	GROUP_HEAP = 0x10,
	GROUP_IMAGE = 0x14,
	GROUP_STACK = 0x18,
	// What xperf adds when it merges files has only GUIDs.
	GROUP_IMAGE_ID = 0x20,
	GROUP_SYSTEM_INFO,
	GROUP_COUNT
};

// One record on its way through its handler.
struct reading {
	struct etl *etl;
	void *state; // the subject's
	const struct etl_record *record;
	struct cursor in; // what is left of the payload
	int variant;      // the handler's
	struct buffer *text;
};

struct etl_handler {
	uint8_t group, opcode;
	uint8_t first_version; // payloads grow at their end, so later versions are read too
	const char *name;      // as Microsoft's tools spell it
	// False, having changed nothing, if the payload is implausible. Without it the record is only counted.
	bool (*read)(struct reading *reading);
	int variant;
	bool is_also_event; // it goes to the table `events` too
};

struct etl_subject {
	const struct etl_handler *handlers;
	size_t handler_count;
	size_t state_size;                            // it starts zeroed
	void (*finish)(struct etl *etl, void *state); // after the last record; may be NULL
	void (*cleanup)(void *state);                 // may be NULL
};

static inline uint64_t take_pointer(struct reading *reading)
{
	return etl_pointer(&reading->in, reading->record);
}

static inline int32_t take_id(struct reading *reading)
{
	return (int32_t)cursor_u32(&reading->in);
}

// A UTF-16 string, or "" at the payload's end. Valid until the next is taken.
static inline const char *take_wide(struct reading *reading)
{
	reading->text->count = 0;
	etl_add_wide(reading->text, &reading->in);
	return buffer_text(reading->text);
}

// The time from a start in the payload until the record: UNKNOWN_I64 if the start is 0. Fails the payload unless it is
// from 0 to `most_ns`.
static inline int64_t take_duration(struct reading *reading, int64_t most_ns)
{
	int64_t ticks = (int64_t)cursor_u64(&reading->in);
	int64_t duration_ns = reading->record->time_ns - etl_time_ns(reading->record->file, ticks);
	if (ticks && (duration_ns < 0 || duration_ns > most_ns))
		cursor_fail(&reading->in);
	return ticks ? duration_ns : UNKNOWN_I64;
}

#define LONGEST_WAIT_NS ETL_DAY_NS

// Whether an address is in the kernel's half. A 32-bit kernel may be told to take less than that.
static inline bool is_kernel_address(uint64_t address, unsigned pointer_size)
{
	return address >> (8 * pointer_size - 1);
}
