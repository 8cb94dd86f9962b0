#include "model/peers.h"
#include "model/traffic.h"

enum {
	SIGNAL = TRAFFIC_STORES,
	SIGNAL_NAME,
	PEER
};

static const struct column_decl columns[] = {
        TRAFFIC_TIME_COLUMNS,
        THREAD_COLUMNS(TRAFFIC_THREAD),
        {"op", TYPE_TEXT, TRAFFIC_OP, lookup_id, "send, receive, peek, connect or accept"},
        {"protocol", TYPE_TEXT, TRAFFIC_PROTOCOL, lookup_id, "pipe, unix or signal"},
        {"local", TYPE_TEXT, TRAFFIC_LOCAL, lookup_id, "This end: a path, @abstract, pipe:[INODE] or socket:[INODE]"},
        {"remote", TYPE_TEXT, TRAFFIC_REMOTE, lookup_id, "The other end; both ends of a pipe have one name"},
        TRAFFIC_SIZE_COLUMNS,
        {"result", TYPE_NUMBER, TRAFFIC_RESULT, NULL, "Return value, or minus errno"},
        {"signal", TYPE_NUMBER, SIGNAL, NULL, "Signal number"},
        {"signal_name", TYPE_TEXT, SIGNAL_NAME, lookup_id, "Its name, such as SIGTERM"},
        {"peer_process", TYPE_TEXT, PEER, lookup_thread_process, "The program that received or sent the message"},
        {"peer_pid", TYPE_NUMBER, PEER, lookup_thread_pid, "Its process id"},
        {"peer_thread", TYPE_TEXT, PEER, lookup_thread_name, "Its thread name"},
        {"peer_tid", TYPE_NUMBER, PEER, lookup_thread_tid, "Its thread id"},
        {"peer_process_key", TYPE_NUMBER, PEER, lookup_thread_process_key, "Its process_key"},
        {"peer_thread_key", TYPE_NUMBER, PEER, lookup_id, "Its thread_key"},
        STACK_COLUMNS("stack", TRAFFIC_STACK, "The caller's stack, or the interrupt's"),
};

#define BYTES "sum(sent), sum(received), count"
#define MESSAGES "protocol <> 'signal'"
#define SIGNALS "protocol = 'signal' AND op = 'send'"

enum {
	BY_PEER,
	BY_ENDPOINT,
	BY_STACK,
	TIME_IN_CALLS,
	BY_SIGNAL,
	LIST
};

static const struct preset_decl presets[] = {
        [BY_PEER] = {"Who talks to whom", "process, peer_process, protocol", BYTES, "sum(size)", MESSAGES},
        [BY_ENDPOINT] = {"By pipe or socket", "protocol, local, process, op", BYTES, "sum(size)", MESSAGES},
        [BY_STACK] = {"By stack", "process, op, stack", "count, sum(size), sum(duration_ns)", "count"},
        [TIME_IN_CALLS] = {"Time in calls", "process, op, peer_process",
                           "sum(duration_ns), avg(duration_ns), p99(duration_ns), max(duration_ns), count",
                           "sum(duration_ns)", MESSAGES},
        [BY_SIGNAL] = {"Signals", "signal_name, process, peer_process, stack", "count", "count", SIGNALS},
        [LIST] = {"Events", NULL,
                  "time_ns, duration_ns, process, tid, op, protocol, local, remote, size, signal_name, peer_process"},
};

static const struct graph_decl graphs[] = {
        {"messages", "Messages sent", GRAPH_BARS, "process", "count", MESSAGES " AND op = 'send'", BY_PEER},
        {"bytes", "Bytes sent", GRAPH_BARS, "process", "sum(sent)", MESSAGES, BY_PEER},
        {"signals", "Signals", GRAPH_BARS, "signal_name", "count", SIGNALS, BY_SIGNAL},
        {"lanes", "Calls by thread", GRAPH_SPANS, "process, thread, tid, thread_key", .preset = TIME_IN_CALLS,
         .states = {{"in a call", "duration_ns"}}, .label = "peer_process", .order = LANES_BY_WORK},
        {"durations", "Durations of calls", GRAPH_SCATTER, "op", "duration_ns", MESSAGES, TIME_IN_CALLS},
};

static bool fill_peers(struct model *model, struct table_build *build, struct error *err)
{
	SCOPED(vec) struct peers peers = {0};
	if (!peers_find(model, &peers, err))
		return false;
	build_codes(build, PEER, model->threads.count, build->row_count);
	// A range leaves out only the earliest events.
	for (size_t back = 1; back <= MIN(build->row_count, peers.count); back++)
		store_set(&build->stores[PEER], build->row_count - back, peers.items[peers.count - back]);
	return true;
}

static bool build_ipc(struct model *model, struct table_build *build, struct error *err)
{
	static const struct event_rows rows = {EVENT_ipc,
	                                       {TRAFFIC_FIELDS, [SIGNAL] = "signal", [SIGNAL_NAME] = "signal_name"}};
	return traffic_build(&rows, model, build, err) && (!build_wants(build, PEER) || fill_peers(model, build, err));
}

const struct table_decl ipc_table = {
        .name = "ipc",
        .title = "Pipes and signals",
        .about = "a call on a pipe or unix socket, or a signal that was sent or taken",
        .notes =
                "The peer of a receive sent its first byte, and the peer of a send received its first byte. It is NULL "
                "if the trace does not show that. A signal that an interrupt sent, as a timer's is, has no process.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "duration_ns"},
        .view = {.listed = "time_ns, duration_ns, process, tid, op, protocol, local, size, signal_name, peer_process, "
                           "peer_pid",
                 .sort = "time_ns",
                 .group = "process, peer_process, protocol",
                 .measures = BYTES},
        TABLE_VIEWS(presets, graphs),
        .build = build_ipc,
};
