// Turns tracepoints into our events, whether they come as the kernel's bytes or as text. One that no translation
// takes becomes a generic event.
#pragma once

#include "import/linux/machine.h"
#include "symbols/tracepoint_json.h"

// What a loss among tracepoints may affect.
#define LOST_TRACEPOINTS (LOST_SWITCHES | LOST_INTERRUPTS | LOST_DISK | LOST_POWER | LOST_EVENTS)

struct tracepoint_kind {
	const char *group, *name;
	uint32_t group_id, name_id;
	struct cursor description;       // terminated
	struct tracepoint_format format; // empty for text
	const struct translation *translation;
	bool parks_at_64; // the meaning of that bit of a thread's state has changed
	uint64_t count;
};

struct printed_field {
	const char *name, *value;
};

// One firing, at the machine's time.
struct hit {
	const struct tracepoint_kind *kind;
	int32_t cpu; // -1 if unknown
	uint32_t thread, stack;
	enum waker_context context;
	struct cursor data; // empty for text
	const struct printed_field *fields;
	size_t field_count;
};

struct tracepoints {
	struct machine *machine;
	bool tasks_are_known; // from other records, which leaves nothing for tracepoints to say about forks and exits
	VEC(struct tracepoint_kind *) kinds; // by the id of the name
	struct strings names;
	struct idmap kinds_by_id; // the same ids, by the kernel's
	uint64_t expected;        // a bit for each translation that the file needs
	bool has_waking;
	struct tracepoint_json json;
	struct buffer text;

	struct idmap requests_by_place;
	VEC(struct request {
		struct disk_io_event event; // its time is the start
		bool is_open;
	}) requests;
	VEC(uint32_t) free_requests;

	VEC(struct open_span {
		struct event_event event; // its time is the start
		uint32_t outer;
	}) spans;
	VEC(uint32_t) free_spans;
	VEC(uint32_t) async_spans; // the innermost, by key
	struct strings async_keys;
};

void tracepoints_init(struct tracepoints *tracepoints, struct machine *machine);
void tracepoints_cleanup(struct tracepoints *tracepoints);

// For text, which has no groups. It is added if it is new.
struct tracepoint_kind *tracepoints_kind(struct tracepoints *tracepoints, struct string name);

// Takes the text of a `format` file. One that cannot be read is passed over.
void tracepoints_describe(struct tracepoints *tracepoints, const char *group, struct cursor text);

// By the kernel's number; one that was not described gets that number for a name.
struct tracepoint_kind *tracepoints_kind_by_id(struct tracepoints *tracepoints, uint32_t id);

// Reads its description, if that has not been done: a file describes thousands of tracepoints, and holds a few.
void tracepoints_prepare(struct tracepoint_kind *kind);

// For each firing, in the first pass.
void tracepoints_expect(struct tracepoints *tracepoints, struct tracepoint_kind *kind);
bool tracepoints_include(const struct tracepoints *tracepoints, const char *name);

// Between the passes.
void tracepoints_start(struct tracepoints *tracepoints);

void tracepoints_add(struct tracepoints *tracepoints, const struct hit *hit);

// Writes what is still under way.
void tracepoints_finish(struct tracepoints *tracepoints);

// From the flags that the kernel puts in every tracepoint's data.
enum waker_context tracepoint_context(struct cursor data);

// The thread that it fired in, likewise.
int32_t tracepoint_tid(struct cursor data);

// False unless the field is there, and a number.
bool hit_number(const struct hit *hit, const char *name, int64_t *number_out);

// Empty if the field is not there. It lasts until the next call.
char *hit_text(struct tracepoints *tracepoints, const struct hit *hit, const char *name);

bool tracepoint_is_marker(const struct tracepoint_kind *kind);

// The process that a program's marker names, or -1.
int32_t marker_pid(const char *text);
