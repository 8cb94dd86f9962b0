// Builds a trace from events written as text, one a line:
//
//     process pid=10 name=server origin=existing
//     thread process=1 tid=10 name="main loop"
//     switch 1500 cpu=0 prev=2 next=1 state=sleeping stack=server!main;libc.so.6!read
//     checkpoint 2ms
//
// A line is an event of trace/events.h and its fields; the first may go without its name. An id that is left out is
// the next one (threads and stacks count from 2), and other fields are unknown. Numbers may be hex, and nanoseconds may
// have a unit. Quoted text takes \n, \", \\ and \xHH. A stack is an id, or `module!function` frames joined by `;`, for
// which the events are made; it may start with `[incomplete]`. Lines that start with `#` are comments.
#pragma once

#include "model/model.h"

bool trace_text_write(const char *text, int fd, struct error *err);

// Opens the trace in a file descriptor, and closes that. Aborts on failure.
struct model *model_from_file(int fd, struct range range);

// Aborts on failure.
struct model *model_from_text(const char *text);
