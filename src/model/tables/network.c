#include "model/traffic.h"

enum {
	REMOTE_HOST = TRAFFIC_STORES,
	LOCAL_PORT,
	REMOTE_PORT
};

static const struct column_decl columns[] = {
        TRAFFIC_TIME_COLUMNS,
        THREAD_COLUMNS(TRAFFIC_THREAD),
        {"op", TYPE_TEXT, TRAFFIC_OP, lookup_id,
         "A call: send, receive, peek, connect or accept. Or what TCP did: listen, establish, retransmit, shutdown, "
         "hangup or close"},
        {"protocol", TYPE_TEXT, TRAFFIC_PROTOCOL, lookup_id, "tcp or udp"},
        {"local", TYPE_TEXT, TRAFFIC_LOCAL, lookup_id, "This end, as 127.0.0.1:80 or [::1]:80"},
        {"remote", TYPE_TEXT, TRAFFIC_REMOTE, lookup_id, "The other end"},
        {"remote_host", TYPE_TEXT, REMOTE_HOST, lookup_id, "Its address alone"},
        {"local_port", TYPE_NUMBER, LOCAL_PORT, NULL, "This end's port"},
        {"remote_port", TYPE_NUMBER, REMOTE_PORT, NULL, "The other end's"},
        TRAFFIC_SIZE_COLUMNS,
        {"result", TYPE_NUMBER, TRAFFIC_RESULT, NULL, "Return value or minus errno; for close, the socket's error"},
        STACK_COLUMNS("stack", TRAFFIC_STACK, "The caller's stack, or the interrupt's"),
};

#define BYTES "sum(sent), sum(received), count"
#define LISTED "time_ns, duration_ns, process, tid, op, protocol, local, remote, size, result"
#define TRANSFER "op IN ('send', 'receive')"

enum {
	BY_PROCESS,
	BY_HOST,
	BY_CONNECTION,
	BY_STACK,
	TIME_IN_CALLS,
	TROUBLES,
	LIST
};

static const struct preset_decl presets[] = {
        [BY_PROCESS] = {"By process", "process, pid, protocol, remote", BYTES, "sum(size)", TRANSFER},
        [BY_HOST] = {"By remote host", "remote_host, remote_port, process", BYTES, "sum(size)", TRANSFER},
        [BY_CONNECTION] = {"By connection", "process, local, remote, op", BYTES ", min(time_ns), max(time_ns)",
                           "count"},
        [BY_STACK] = {"By stack", "process, op, stack", "sum(size), count, sum(duration_ns)", "sum(size)"},
        [TIME_IN_CALLS] = {"Time in calls", "process, op, remote",
                           "sum(duration_ns), avg(duration_ns), p99(duration_ns), max(duration_ns), count",
                           "sum(duration_ns)"},
        [TROUBLES] = {"Retransmits and errors", "process, remote, op, result", "count, sum(size)", "count",
                      NETWORK_TROUBLE},
        [LIST] = {"Events", NULL, LISTED},
};

static const struct graph_decl graphs[] = {
        {"process", "Bytes by process", GRAPH_BARS, "process", "sum(size)", TRANSFER, BY_PROCESS},
        {"direction", "Bytes sent and received", GRAPH_LINES, "op", "sum(size)", TRANSFER, BY_PROCESS},
        {"host", "Bytes by remote host", GRAPH_BARS, "remote_host", "sum(size)", TRANSFER, BY_HOST},
        {"connections", "Connections", GRAPH_BARS, "op", "count", "op IN ('connect', 'accept', 'close')",
         BY_CONNECTION},
        {"troubles", "Retransmits and errors", GRAPH_BARS, "op", "count", NETWORK_TROUBLE, TROUBLES},
        {"lanes", "Calls by thread", GRAPH_SPANS, "process, thread, tid", .preset = TIME_IN_CALLS,
         .states = {{"in a call", "duration_ns"}}, .label = "op", .order = LANES_BY_WORK},
        {"durations", "Durations of calls", GRAPH_SCATTER, "op", "duration_ns", .preset = TIME_IN_CALLS},
};

static bool build_network(struct model *model, struct table_build *build, struct error *err)
{
	static const struct event_rows rows = {EVENT_network,
	                                       {TRAFFIC_FIELDS, [REMOTE_HOST] = "remote_host",
	                                        [LOCAL_PORT] = "local_port", [REMOTE_PORT] = "remote_port"}};
	return traffic_build(&rows, model, build, err);
}

const struct table_decl network_table = {
        .name = "network",
        .title = "Network",
        .about = "a call on a TCP or UDP socket, or something that TCP did for one",
        .notes = "sendmmsg and recvmmsg have a row for each message, and the first has the call's duration. What TCP "
                 "does in an interrupt belongs to the thread that last used the socket. `establish` lasts as long as "
                 "the handshake; `shutdown` is this end's FIN, and `hangup` the other end's.",
        .columns = columns,
        .column_count = COUNT_OF(columns),
        .span = {"time_ns", .length = "duration_ns"},
        .view = {.listed = LISTED,
                 .sort = "time_ns",
                 .group = "process, pid, remote",
                 .measures = BYTES,
                 .weight = "size"},
        TABLE_VIEWS(presets, graphs),
        .build = build_network,
};
