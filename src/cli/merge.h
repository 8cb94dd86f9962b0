// The work of `merge`, for the commands that end with one.
#pragma once

#include "base/error.h"

// `paths` ends with NULL. Unless it is quiet, it says what it saved.
bool merge_traces(const char *const *paths, const char *output, bool quiet, struct error *err);
