// Errors that carry their cause. A function that can fail takes a `struct error *` last and returns false.
#pragma once

#include <stdbool.h>

#include "base/scope.h"

struct error {
	char text[1024];
	int os_code; // the errno behind it, or 0
	bool usage;  // the request was wrong, rather than the work failing
};

void error_set(struct error *err, int os_code, bool usage, const char *format, ...) PRINTF_LIKE(4);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);

// Each is false, so that `return fail(...)` reads as one step.
#define fail(err, ...) (error_set(err, 0, false, __VA_ARGS__), error_result())
#define fail_usage(err, ...) (error_set(err, 0, true, __VA_ARGS__), error_result())
// Appends ": " and the text of errno.
#define fail_os(err, ...) (error_set(err, errno, false, __VA_ARGS__), error_result())
// Puts what was being done, and ": ", before the cause that `err` already holds.
#define fail_while(err, ...) (error_prefix(err, __VA_ARGS__), error_result())

static inline bool error_result(void)
{
	return false;
}
