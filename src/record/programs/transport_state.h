// What transport.c, which takes programs in and lets them go, shares with transport_pass.c, which reads them.
#pragma once

#include "record/programs/channel_file.h"
#include "record/programs/channel_pager.h"
#include "record/programs/channel_post.h"
#include "record/programs/channel_reader.h"
#include "record/programs/cycle_clock.h"
#include "record/programs/transport.h"
#include "record/session.h"

struct transport_listener {
	struct transport *transport;
	const struct transport_client *client; // NULL if there is none of this kind
	char *request;
	struct channel_post post;
};

// A channel that is heard.
struct transport_link {
	struct transport_program program; // without a process until the trace has come to the time of one
	struct transport_listener *listener;
	struct channel_file file;
	struct channel_reader reader;
	uint32_t pid, uid;
	int64_t arrived_ns;
	int64_t unheard_from_ns; // or 0
	int64_t process_start_ns;
	struct idmap tids; // the kernel's by its own, if it is in a PID namespace
	bool is_robust, is_over;
	bool is_excess; // its user has too much memory in channels
};

struct transport_next {
	int64_t time_ns;
	struct channel_run *run;
};

// The records that a model stands for.
struct transport_model {
	const struct transport_link *link;
	uint64_t likeness; // channel_likeness
	uint32_t thread;
	struct trace_model model;
};

struct transport {
	struct session *session;
	struct transport_listener listeners[CHANNEL_KINDS];
	VEC(struct transport_link *) links;
	struct idmap link_count_by_pid, link_count_by_uid, inodes;
	VEC(struct transport_opening {
		uint32_t pid;
		int64_t time_ns;
	}) openings; // of channels that have not been sent to us, the oldest first
	struct idmap opening_pids;
	struct robust_list_head robust, *robust_before;
	size_t robust_count;
	uint32_t most_user_chunks;
	bool has_ended_links, is_stopped;

	struct cycle_clock clock;
	VEC(struct transport_next) heap; // the runs that have a record, the oldest first
	struct channel_pager pager;
	struct transport_link *busiest; // in this pass, if any floods
	int64_t pass_began_ns;
	uint64_t pass_bytes;
	struct transport_model models[64]; // of this pass
	bool has_new_links;
	struct process vanished; // stands in for one whose end was not seen
	uint64_t payload[CHANNEL_MOST_PAYLOAD_BYTES / 8], definition[CHANNEL_MOST_PAYLOAD_BYTES / 8];
};

struct transport *transport_create(struct session *session);

// Takes in the caller's file, which is sound. `process` is given if the program has not asked to be heard.
void transport_admit(struct transport_listener *listener, const struct channel_caller *caller,
                     const struct process *process);

// Takes in the channels that programs have sent.
void transport_collect(struct transport *transport);

// Joins as many of the `openings` as there is time for.
void transport_join_openings(struct transport *transport);

// Finds the link's process, as of now. False if there is none in the scope.
bool transport_bind(struct session *session, struct transport_link *link);

// Frees the links that are over.
void transport_sweep(struct transport *transport);
