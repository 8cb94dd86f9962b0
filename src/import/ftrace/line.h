// The part of a line of ftrace's text that every event has:
//
//     NAME-TID (PID) [CPU] FLAGS SECONDS: EVENT: TEXT
//
// The pid and the flags are optional. In the latency format the CPU has no brackets and adjoins the flags.
#pragma once

#include "base/strings.h"
#include "trace/events.h"

struct line {
	struct string task, event, text; // not terminated
	int32_t tid, pid;                // the latter is 0 if unknown
	uint16_t cpu;
	enum waker_context context;
	uint64_t time_ns;
	bool is_in_ticks; // of a clock whose rate is unknown
};

bool line_parse(struct string text, struct line *line_out);
