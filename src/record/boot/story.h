// What the kernel's log and systemd can tell of a boot, a shutdown or a sleep, also of the time before the recorder
// ran. It becomes a small trace of its own, which is merged with the recording. Times count from boot.
#pragma once

#include "base/buffer.h"
#include "trace/writer.h"

struct story {
	VEC(struct story_event {
		const char *provider, *name;
		char *subject, *fields;
		int64_t start_ns, end_ns; // the second is 0 if it has not ended
	}) events;
	VEC(struct story_fact {
		const char *name;
		char *value;
	}) facts;
	int64_t init_ns;  // when the kernel ran the first program, or 0
	int64_t begin_ns; // where the trace is to start
};

// `fields` is as record/event_fields.h builds it, or NULL.
void story_add(struct story *story, const char *provider, const char *name, const char *subject, int64_t start_ns,
               int64_t end_ns, struct buffer *fields);
void story_add_fact(struct story *story, const char *name, const char *format, ...) PRINTF_LIKE(3);

// One after another: each ends where the next begins, the last at `end_ns`. One whose start is negative, or out of
// order, is left out.
struct story_phase {
	const char *name;
	int64_t start_ns;
};
void story_add_phases(struct story *story, const struct story_phase *phases, size_t count, int64_t end_ns);

// Writes what lies from `begin_ns` to `end_ns` as a whole trace.
bool story_write(struct story *story, int64_t end_ns, int fd, struct error *err);

void story_cleanup(struct story *story);

// The rest reads texts, which it changes.

// kernel_log.c: the lines of /dev/kmsg. Initcalls that began after `until_ns` are in the recording already.
void story_read_kernel_log(struct story *story, char *log, int64_t until_ns);

// The log's clock starts a little before ours. A line with our time in it lets the two be compared.
void kernel_log_mark(int64_t now_ns);
void kernel_log_read(struct buffer *out);

// startup.c: `systemctl show`, of the manager and of all units. `idle_ns` is when the machine became idle, or 0.
#define MANAGER_PROPERTIES \
	"FirmwareTimestampMonotonic,LoaderTimestampMonotonic,InitRDTimestampMonotonic,UserspaceTimestampMonotonic," \
	"UnitsLoadFinishTimestampMonotonic,FinishTimestampMonotonic"
#define UNIT_PROPERTIES \
	"Id,After,Result,InactiveExitTimestampMonotonic,ActiveEnterTimestampMonotonic,InactiveEnterTimestampMonotonic"
void story_read_startup(struct story *story, char *manager, char *units, int64_t idle_ns, int64_t end_ns);

// jobs.c: the journal's export of what systemd said. `boot_wall_ns` is the wall clock at boot.
#define JOB_FIELDS "UNIT,JOB_ID,JOB_TYPE,JOB_RESULT,_SOURCE_REALTIME_TIMESTAMP"
void story_read_jobs(struct story *story, char *journal, int64_t boot_wall_ns);

// After that, each moves `begin_ns` to shortly before its jobs. The first is false if there was no shutdown.
bool story_find_shutdown(struct story *story, int64_t end_ns);
void story_find_sleep(struct story *story);
