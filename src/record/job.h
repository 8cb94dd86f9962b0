// Work on a traced program's files, done on a thread of its own because such a file can block for ever (FUSE, NFS).
// The recorder waits only as long as it can afford to, and may come back for the result later.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct job;

// If no thread can be had, the first does the work at once, and the second fails with errno set. Both then give NULL.
struct job *job_start(void (*run)(void *context), void *context);
struct job *job_try_start(void (*run)(void *context), void *context);

// True once the job has ended; it is then freed and `*job` is NULL, which counts as ended too. Until then the job's
// context must stay alive and untouched.
bool job_wait(struct job **job, int64_t patience_ns);

// Whether it waits for anything but a CPU.
bool job_is_blocked(const struct job *job);
