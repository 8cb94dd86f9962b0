// Records that programs write to shared memory (sdk/channel.h), given to a source in their place among the probes'
// records: `now_ns`, the threads and the mappings are then those of the record's own moment.
//
// The transport vouches for who wrote a record and when. All else is the program's word, and may be anything.
#pragma once

#include "base/channel_layout.h"
#include "base/cursor.h"
#include "base/error.h"

struct process;
struct ring_entry;
struct session;
struct trace_model;
struct transport;

// One channel. A program run can have several, and the child of a fork has its own.
struct transport_program {
	struct process *process; // in the scope
	void *state;             // the source's own; NULL at first
};

struct transport_record {
	struct transport_program *program;
	uint32_t tid;    // the kernel's id of a thread of that process, or TID_OUTSIDE if the program named none
	uint32_t thread; // the trace's id for it, or 0
	uint16_t type;
	uint32_t id;
	struct cursor payload; // a private copy, at a multiple of 8
	bool follows_loss;     // records of this thread were dropped just before it
	// The client may fill this in, if the payload is the numbers of that event's stencil. Records that differ only
	// in those and in their times are then written as its repeats, unseen.
	struct trace_model *model;
};

// Only `on_record` is needed.
struct transport_client {
	enum channel_purpose kind;
	uint32_t lost_bit;
	// False if the record makes no sense, which counts it as lost.
	bool (*on_record)(struct session *session, const struct transport_record *record);
	// Some of the program's records between these times, as `now_ns` counts, are lost. The trace has been told.
	// Records after `from_ns` may have been given already.
	void (*on_loss)(struct session *session, struct transport_program *program, int64_t from_ns, int64_t to_ns);
	// A thread of the program, by the kernel's id, has ended.
	void (*on_thread_end)(struct session *session, struct transport_program *program, uint32_t tid);
	// The program run has ended, by exit, crash or exec, and `process` is still that run. Not called for a program
	// that outlives the recording.
	void (*on_end)(struct session *session, struct transport_program *program);
	// What a `state` that is not NULL holds, which counts against the share of the program's user.
	size_t (*held_bytes)(const void *state);
	// Releases a `state` that is not NULL, after on_end or with the recorder.
	void (*free)(void *state);
};

// For a source's `start`. From now on, each program in the scope that opens a channel of the client's kind gets
// `request`, and is heard from its first record, if it can see CHANNEL_FOLDER.
bool transport_listen(struct session *session, const struct transport_client *client, const char *request,
                      struct error *err);

// Joins the channels that a running process has open, whatever its namespaces.
void transport_join(struct session *session, enum channel_purpose kind, uint32_t pid);

// For RECORD_CHANNEL (probe/channel.h). If such a program turns out to have records, the trace says that the first may
// be missing.
void transport_on_opening(struct session *session, const struct ring_entry *entry);

// What the program gave to channel_define, in a private copy at a multiple of 8 that lasts until the next call. It can
// be read again at any time, as after `forget`.
bool transport_definition(struct session *session, const struct transport_program *program, uint32_t id,
                          struct cursor *bytes_out);

// Shows `visit` each program that has a `state`.
void transport_each(struct session *session, enum channel_purpose kind,
                    void (*visit)(struct session *session, struct transport_program *program));

// The rest is the session's. A pass begins after its horizon has passed, and delivers records up to each time in turn.
void transport_begin(struct session *session);
void transport_deliver(struct session *session, int64_t until_ns);
void transport_end(struct session *session);

// Before the handler of a record of fork, exec or exit.
void transport_before_task(struct session *session, const struct ring_entry *entry);

// How soon the next pass should come, as far as programs are concerned.
int64_t transport_pause_ns(const struct session *session);

// Turns the programs off.
void transport_stop(struct transport *transport);
void transport_free(struct transport *transport);
