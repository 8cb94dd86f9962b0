// The message for a name that is not known, with the nearest one that is.
#pragma once

#include <stddef.h>

#include "base/error.h"

// The name that `typed` most likely stands for, or NULL if none is near.
const char *suggest_nearest(const char *typed, const char *const *names, size_t count);

// A usage error: "unknown table 'sample': did you mean 'samples'?", or one that lists the names. Returns false.
bool fail_unknown(struct error *err, const char *kind, const char *typed, const char *const *names, size_t count);
