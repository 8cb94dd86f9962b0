// Part of trace/events.h: events whose fields only their provider knows. One that is an instant has no known length.
#pragma once

// clang-format off
#define FIELDS_event(F, e) \
	SPAN_FIELDS(F, e, "an event of a program, tracepoint, driver or input device") \
	F(e, FLAG,    in_interrupt, "It happened in an interrupt, and so in no thread") \
	F(e, I32,     cpu,          "CPU") \
	F(e, THREAD,  thread,       "Thread that it happened in") \
	F(e, STRING,  provider,     "Where it comes from") \
	F(e, STRING,  name,         "What happened") \
	F(e, STRING,  subject,      "What it happened to, if its provider says") \
	F(e, STRING,  kind,         "span, call (of a probed function) or frame (from one mark to the next); else unknown") \
	F(e, STACK,   stack,        "Its stack") \
	F(e, TEXT,    fields,       "A JSON object")

#define EVENTS_generic(E) E(event, LOST_EVENTS)
// clang-format on
