// Operations on files.
#pragma once

#include "trace/events/calls.h"

// clang-format off
#define FIELDS_file_operation(F, e) \
	SPAN_FIELDS(F, e, "an operation on a file or a folder") \
	F(e, FLAG,    is_config,  "One of its paths is where configuration is kept") \
	F(e, FLAG,    changes,    "It asks for a change, and has not failed") \
	F(e, THREAD,  thread,     "Caller") \
	F(e, STRING,  op,         "What it does: open, read, rename and so on") \
	F(e, STRING,  call,       "The system call, or io_uring") \
	F(e, STRING,  path,       "The file") \
	F(e, STRING,  target,     "The new path of a rename, or what a link refers to") \
	F(e, STRING,  asked_path, "The path that an open asked for, if that led to another") \
	F(e, STRING,  flags,      "An open's flags") \
	F(e, STACK,   stack,      "The caller's stack") \
	F(e, I64,     offset,     "Where in the file") \
	F(e, I64,     size,       "Bytes that were read or written") \
	F(e, I64,     asked_size, "Bytes that were asked for") \
	OUTCOME_FIELDS(F, e)
// clang-format on

#define EVENTS_files(E) E(file_operation, LOST_FILES)
