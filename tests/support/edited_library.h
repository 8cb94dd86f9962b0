// Random bytes would never get past an ELF header, so a fuzzer's input is a list of edits to a small, real library.
#pragma once

#include "base/cursor.h"

// Returns a file in memory, for the caller to close. `source` is C++ without apostrophes, and is compiled only once.
int edited_library(const char *source, struct cursor edits);
