// Release by scope, and the few macros that every file needs.
//
// `SCOPED(kind) T name` calls `kind_cleanup(&name)` when `name` goes out of scope. MOVE hands a pointer on and
// MOVE_FD a descriptor, so that the cleanup finds nothing to release.
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define SCOPED(kind) __attribute__((cleanup(kind##_cleanup), unused))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#define EXCHANGE(variable, value) \
	({ \
		__typeof__(variable) old_ = (variable); \
		(variable) = (value); \
		old_; \
	})
#define MOVE(pointer) EXCHANGE(pointer, NULL)
#define MOVE_FD(fd) EXCHANGE(fd, -1)

// These evaluate their arguments twice.
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// Lets `SCOPED(kind) struct kind *` call `release` on a pointer that is not NULL.
#define DEFINE_CLEANUP(kind, release) \
	static inline void kind##_cleanup(struct kind **pointer) \
	{ \
		if (*pointer) \
			release(*pointer); \
	}

static inline void fd_cleanup(const int *fd)
{
	int saved = errno;
	if (*fd >= 0)
		close(*fd);
	errno = saved;
}

// For any pointer from mem_alloc or malloc.
static inline void mem_cleanup(void *pointer)
{
	free(*(void **)pointer);
}
