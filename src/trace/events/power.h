// Part of trace/events.h: running totals, and idle states.
#pragma once

// clang-format off
#define FIELDS_tally(F, e) \
	F(e, TIME,    time_ns,      "A running total is found to have grown") \
	F(e, LENGTH,  interval_ns,  "Time since it was last looked at") \
	F(e, STRING,  name,         "What is counted") \
	F(e, I64,     value,        "The total since the recording or the program began") \
	F(e, I64,     change,       "How much of it came in the interval") \
	F(e, STRING,  unit,         "Its unit") \
	F(e, PROCESS, process,      "Process, if it is about one")

#define FIELDS_idle(F, e) \
	SPAN_FIELDS(F, e, "a CPU's stay in an idle state") \
	F(e, I32,     cpu,          "CPU") \
	F(e, I32,     depth,        "The driver's number for the state; deeper ones have higher numbers") \
	F(e, STRING,  state,        "Its name")

#define EVENTS_power(E) E(tally, LOST_COUNTERS) E(idle, LOST_POWER)
// clang-format on
