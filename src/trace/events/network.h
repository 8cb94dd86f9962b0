// Part of trace/events.h: what passes through sockets and pipes, and signals.
#pragma once

// clang-format off
#define FIELDS_network(F, e) \
	SPAN_FIELDS(F, e, "a call on a TCP or UDP socket, or something that TCP did") \
	F(e, THREAD,  thread,       "The caller, or the thread that last used the socket") \
	F(e, STRING,  op,           "What happened") \
	F(e, STRING,  protocol,     "tcp or udp") \
	F(e, STRING,  local,        "This end's address and port") \
	F(e, STRING,  remote,       "The other end's") \
	F(e, STRING,  remote_host,  "That without its port") \
	F(e, I32,     local_port,   "This end's port") \
	F(e, I32,     remote_port,  "The other end's") \
	F(e, I64,     size,         "Bytes") \
	F(e, I64,     result,       "Return value, or minus errno") \
	F(e, STACK,   stack,        "Its stack")

#define FIELDS_ipc(F, e) \
	SPAN_FIELDS(F, e, "a call on a pipe or unix socket, or a signal") \
	F(e, THREAD,  thread,       "Thread that did it") \
	F(e, STRING,  op,           "What happened") \
	F(e, STRING,  protocol,     "pipe, unix or signal") \
	F(e, STRING,  local,        "This end's name") \
	F(e, STRING,  remote,       "The other end's") \
	F(e, I64,     size,         "Bytes") \
	F(e, I64,     result,       "Return value, or minus errno") \
	F(e, I32,     signal,       "Signal number") \
	F(e, STRING,  signal_name,  "Its name") \
	F(e, THREAD,  peer,         "Thread at the other end, if that is known without matching messages") \
	F(e, U64,     queue,        "Stands for the queue that the message entered or left; 0 for none") \
	F(e, U64,     earlier_ns,   "For a later message of a call, how long before this the call began") \
	F(e, FLAG,    enters,       "It entered the queue") \
	F(e, FLAG,    is_stream,    "The queue holds bytes, rather than whole messages") \
	F(e, FLAG,    drains,       "The queue was empty after it left") \
	F(e, FLAG,    merges,       "It stands for all that leave the queue until the next enters") \
	F(e, STACK,   stack,        "Its stack")

#define EVENTS_network(E) E(network, LOST_NETWORK) E(ipc, LOST_IPC)
// clang-format on
