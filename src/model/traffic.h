// What the tables `network` and `ipc` share: their first stores, and the bytes in each direction.
#pragma once

#include "model/event_rows.h"

enum traffic_store {
	TRAFFIC_TIME,
	TRAFFIC_DURATION,
	TRAFFIC_THREAD,
	TRAFFIC_OP,
	TRAFFIC_PROTOCOL,
	TRAFFIC_LOCAL,
	TRAFFIC_REMOTE,
	TRAFFIC_SIZE,
	TRAFFIC_SENT,
	TRAFFIC_RECEIVED,
	TRAFFIC_RESULT,
	TRAFFIC_STACK,
	TRAFFIC_STORES
};

// clang-format off
#define TRAFFIC_FIELDS \
	[TRAFFIC_TIME] = "time_ns", [TRAFFIC_DURATION] = "duration_ns", [TRAFFIC_THREAD] = "thread", \
	[TRAFFIC_OP] = "op", [TRAFFIC_PROTOCOL] = "protocol", [TRAFFIC_LOCAL] = "local", [TRAFFIC_REMOTE] = "remote", \
	[TRAFFIC_SIZE] = "size", [TRAFFIC_RESULT] = "result", [TRAFFIC_STACK] = "stack"

#define TRAFFIC_TIME_COLUMNS \
	{"time_ns", TYPE_TIME, TRAFFIC_TIME, NULL, "When it began; its end, if the start was not seen"}, \
	{"duration_ns", TYPE_DURATION, TRAFFIC_DURATION, NULL, "How long the call took", .starts_at = "time_ns"}

#define TRAFFIC_SIZE_COLUMNS \
	{"size", TYPE_BYTES, TRAFFIC_SIZE, NULL, "Bytes of payload"}, \
	{"sent", TYPE_BYTES, TRAFFIC_SENT, NULL, "The size of a send, and otherwise 0"}, \
	{"received", TYPE_BYTES, TRAFFIC_RECEIVED, NULL, "The size of a receive, and otherwise 0"}
// clang-format on

// The rows of `network` that show trouble, which EINTR and EINPROGRESS do not.
#define NETWORK_TROUBLE "op = 'retransmit' OR result < 0 AND result NOT IN (-4, -115)"

// As event_rows_build, for rows that start with TRAFFIC_FIELDS.
bool traffic_build(const struct event_rows *rows, struct model *model, struct table_build *build, struct error *err);
