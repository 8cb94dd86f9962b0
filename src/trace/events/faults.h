// Part of trace/events.h: page faults.
#pragma once

// clang-format off
#define FIELDS_fault(F, e) \
	SPAN_FIELDS(F, e, "a page fault") \
	F(e, FLAG,    hard,         "The kernel counts it as major") \
	F(e, FLAG,    in_kernel,    "The kernel touched the page, on the thread's behalf") \
	F(e, U16,     cpu,          "CPU that it ended on") \
	F(e, THREAD,  thread,       "Thread") \
	F(e, ADDRESS, address,      "The address that was touched") \
	F(e, STRING,  op,           "read, write or execute") \
	F(e, STRING,  kind,         "file, anonymous or protection") \
	F(e, STRING,  path,         "File that is mapped there") \
	F(e, I64,     offset,       "Where the address lies in that file") \
	F(e, STACK,   stack,        "What touched it")

#define EVENTS_faults(E) E(fault, LOST_FAULTS)
// clang-format on
