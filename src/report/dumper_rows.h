// The rows of xperf's dumper: which of our events each stands for, and where each of its columns comes from.
#pragma once

#include "model/model.h"

// Starts the name of the row of an event that no row here takes. Its columns are the event's own fields.
#define DUMPER_OWN_PREFIX "Linux/"

enum dumper_shape {
	DUMPER_FIXED,
	DUMPER_NUMBER,
	DUMPER_MICROSECONDS,
	DUMPER_HEX,
	DUMPER_WORD,           // one of `words`, by the value
	DUMPER_LABEL,          // an enumeration's
	DUMPER_STRING,         // the file's id
	DUMPER_HOST,           // the same, without the port at its end
	DUMPER_NAME,           // the model's id
	DUMPER_TEXT,           // a struct string
	DUMPER_PROCESS,        // a process as "name ( pid)"
	DUMPER_THREAD_PROCESS, // a thread's
	DUMPER_TID,
	DUMPER_HANDLER, // an interrupt's function, which may have a name but no frame
	DUMPER_ADDRESS, // of a stack's innermost frame
	DUMPER_FUNCTION,
};

struct dumper_cell {
	const char *heading;
	int width; // the heading's, if that is more
	enum dumper_shape shape;
	uint16_t offset, size; // of the value in the event. Four or eight bytes are signed
	int64_t (*get)(const struct model *model, const void *event); // gives the value instead
	const char *fixed;
	const char *const *words;
	enum field_kind kind; // of a label
};

// A switch, with what the events before it tell. Durations are MISSING where they do not.
struct noted_switch_event {
	struct switch_event base;
	int64_t since_last_ns, ready_ns, ran_ns, new_priority, old_priority;
	uint32_t new_stack; // where the arriving thread had stopped
};

struct dumper_row {
	const char *name;
	enum event_id event;
	const struct dumper_cell *cells; // after the name and time; the last is zeroed
	// The rest is optional. The STRING at `word_offset` must be one of `words`, which spaces separate.
	uint16_t word_offset;
	const char *words;
	bool (*when)(const void *event);
	uint16_t thread_offset, stack_offset; // for the Stack rows that follow it
	bool at_start;                        // it stands where the event begins
	bool named_by_event;                  // its name is the provider, the event's name, and what follows them here
	uint16_t also_offset;                 // a second STRING, which must be `also`
	const char *also;
};

// The last is zeroed.
extern const struct dumper_row dumper_rows[];
