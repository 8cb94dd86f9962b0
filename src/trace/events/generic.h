// Part of trace/events.h: events whose fields only their provider knows.
#pragma once

// clang-format off
#define FIELDS_event(F, e) \
	SPAN_FIELDS(F, e, "an event of a tracepoint, driver or input device") \
	F(e, I32,     cpu,          "CPU") \
	F(e, THREAD,  thread,       "Thread that it happened in") \
	F(e, STRING,  provider,     "Where it comes from") \
	F(e, STRING,  name,         "What happened") \
	F(e, TEXT,    fields,       "A JSON object") \
	F(e, STACK,   stack,        "Its stack")

#define EVENTS_generic(E) E(event, LOST_EVENTS)
// clang-format on
