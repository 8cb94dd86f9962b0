// Durations, sizes and counts as people type and read them.
#pragma once

#include <stdint.h>

#include "base/error.h"

#define NS_PER_US 1000LL
#define NS_PER_MS 1000000LL
#define NS_PER_S 1000000000LL

// "1.5s", "200 ms", "2m"; a bare number is seconds. Failure is a usage error.
bool parse_duration(const char *text, int64_t *ns_out, struct error *err);

// "64k", "1.5 GiB", "10MB", all in powers of 1024; a bare number is bytes.
bool parse_size(const char *text, int64_t *bytes_out, struct error *err);

// "997", "8k", "4 kHz".
bool parse_frequency(const char *text, int64_t *hz_out, struct error *err);

// Returned by value, so that `format_size(n).text` can be an argument.
struct short_text {
	char text[32];
};

struct short_text format_duration(int64_t ns); // "1.25 ms"
struct short_text format_size(int64_t bytes);  // "3.40 MiB"
struct short_text format_count(int64_t count); // "1,234,567"
