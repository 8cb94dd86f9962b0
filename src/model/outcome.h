// The columns for an event's OUTCOME_FIELDS, in a table whose stores include RESULT, ERROR and INTERRUPTED.
#pragma once

#include "model/lookups.h"

// clang-format off
#define OUTCOME_COLUMNS \
	{"result", TYPE_NUMBER, RESULT, NULL, "The return value, or minus errno"}, \
	{"error", TYPE_TEXT, ERROR, lookup_id, "The name of that errno, such as ENOENT"}, \
	{"interrupted", TYPE_FLAG, INTERRUPTED, NULL, "A signal ended it, to fail with EINTR or to be made again"}
// clang-format on

#define OUTCOME_STORES [RESULT] = "result", [ERROR] = "error", [INTERRUPTED] = "interrupted"
