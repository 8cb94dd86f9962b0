// Part of trace/events.h.
#pragma once

// clang-format off
#define FIELDS_disk_io(F, e) \
	SPAN_FIELDS(F, e, "a block request, or of the part of one that is for one process and file") \
	F(e, FLAG,    is_request,   "Otherwise it was under way when the trace ended, and other events stand for it") \
	F(e, FLAG,    issued,       "The disk was given it") \
	F(e, FLAG,    end_unseen,   "It ended at some time before this one") \
	F(e, FLAG,    split,        "It is a piece of a larger transfer") \
	F(e, FLAG,    merged,       "It went to the disk in one request with the event before it") \
	F(e, I64,     queue_ns,     "Time from its start until the disk was given it") \
	F(e, I64,     offset,       "From the start of the whole disk") \
	F(e, I64,     size,         "Bytes") \
	F(e, THREAD,  thread,       "Thread that caused it") \
	F(e, THREAD,  issuer,       "Thread that gave it to the block layer") \
	F(e, STRING,  op,           "read, write, flush, discard, zero or other") \
	F(e, STRING,  kind,         "direct, cached, read-ahead, write-back, metadata or swap") \
	F(e, STRING,  disk,         "Disk") \
	F(e, STRING,  volume,       "The partition, mapped device or disk that it was addressed to") \
	F(e, STRING,  path,         "File") \
	F(e, STRING,  priority,     "I/O priority") \
	F(e, I32,     result,       "0, or minus errno") \
	F(e, STACK,   stack,        "Where the thread caused it")
// clang-format on

#define EVENTS_disk(E) E(disk_io, LOST_DISK)
