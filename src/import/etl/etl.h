// Reads a recording of Event Tracing for Windows (docs/import/etl.md).
//
// Records are read once, in time order, and the events that they make wait in the backlog. Much that describes an event
// comes long after it, such as its stack and the name of its file, and is filled in when all have been read.
#pragma once

#include "import/cast.h"
#include "import/etl/file.h"
#include "import/importer.h"

struct etl_input {
	const char *name; // for messages; may be NULL
	struct cursor bytes;
};

// Reads the files of one recording as one trace.
bool etl_read(struct import *import, const struct etl_input *inputs, size_t count, struct error *err);

struct etl {
	struct import *import;
	struct backlog backlog;
	struct cast cast;
	struct etl_providers *providers;
	struct etl_tasks *tasks;
	struct etl_images *images;
	struct etl_stacks *stacks;
	struct etl_paths *paths;
	struct idmap words; // by address
	int64_t end_ns;     // so far
};

// The thread that wrote a record; 0 if that is unknown.
uint32_t etl_thread(struct etl *etl, const struct etl_record *record);

// What to put in the STACK field of a record's event in the backlog. It is a ticket, which is exchanged at the end for
// the stack that the record holds or that later records give it, or for 0. Ask once for a record.
uint32_t etl_stack(struct etl *etl, const struct etl_record *record);

// Frames for a ticket to use if it gets no others: the innermost first, and as wide as the pointers of `walk`.
void etl_offer_stack(struct etl *etl, uint32_t ticket, const struct etl_record *walk, struct cursor frames);

// Names code that a process generated, from `time_ns` on, which may be BACKLOG_ALREADY.
void etl_name_code(struct etl *etl, int64_t time_ns, int32_t pid, uint64_t address, uint64_t size, const char *name);

// The trace's string for a constant, or for NULL.
static inline uint32_t etl_word(struct etl *etl, const char *constant)
{
	if (!constant)
		return 0;
	uint32_t *id = idmap_slot(&etl->words, (uintptr_t)constant);
	return *id ? *id : (*id = trace_writer_string(etl->import->writer, constant));
}
