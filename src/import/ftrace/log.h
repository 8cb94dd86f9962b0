// The records of ftrace, from text or from trace.dat, gathered CPU by CPU and then replayed in time order.
#pragma once

#include "import/linux/tracepoints.h"

struct log_entry {
	uint64_t time_ns;
	struct tracepoint_kind *kind; // NULL for a loss
	const uint8_t *bytes;         // the kernel's data, or the text after the event's name
	uint32_t size;                // of those; for a loss, how many records
	int32_t tid;
	uint32_t stack;
	uint16_t cpu;
	uint8_t context;
};

struct log {
	struct machine machine;
	struct tracepoints tracepoints;
	bool is_text;
	VEC(struct log_entry) entries;
	VEC(size_t) latest; // by CPU: the index of its last entry, plus 1
	struct idmap names_by_tid;
	struct strings names;
	VEC(struct frame_set *) modules; // by the id of the name
	struct strings module_names, functions;
	VEC(uint32_t) frames; // of the stack that is being read, innermost first
	struct arena arena;
};

// It must stay where it is.
void log_init(struct log *log, struct import *import);
void log_cleanup(struct log *log);

// `cpu` is below MOST_CPUS.
void log_add(struct log *log, struct log_entry entry);

// The name that the kernel remembered for a thread when the file was written. Tracepoints know better.
void log_name_thread(struct log *log, int32_t tid, struct string name);

// A stack is a record of its own after its event. It is given a frame at a time, and then to the CPU's last entry.
void log_add_frame(struct log *log, const char *module, const char *function);
void log_end_stack(struct log *log, unsigned cpu);

// Writes the trace.
bool log_replay(struct log *log, struct error *err);
