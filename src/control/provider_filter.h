// The word provider:NAME[:KEYWORDS[:LEVEL[:stack]]], which says what to record of a program's events.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/provider_records.h"

#define PROVIDER_PREFIX "provider:"

// Appends the word's line of a request (base/provider_records.h). `stacks` applies unless the word asks for them.
bool provider_filter_add(const char *word, enum provider_stacks stacks, struct buffer *request, struct error *err);
