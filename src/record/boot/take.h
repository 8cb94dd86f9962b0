// The recording of one step. The recorder is another process, so that its crash or hang cannot keep us from disarming.
// It writes to memory: the disk may be read-only or not yet mounted, and its load is what is being measured.
#pragma once

#include "record/boot/plan.h"
#include "record/boot/story.h"
#include "trace/reader.h"

#define TAKE_NAME "boot" // among the recordings

// Zeroed, it is not recording.
struct take {
	pid_t recorder;
	int recorder_fd;
	struct trace *trace;      // after take_end
	int64_t start_ns, end_ns; // of that, since boot
};

// A ring is for a step that may be long in coming.
bool take_begin(struct take *take, const struct boot_plan *plan, bool in_ring, struct error *err);

// Whether the recorder has ended by itself.
bool take_is_over(const struct take *take);

// Stops the recorder, by force if need be, and opens what it leaves.
bool take_end(struct take *take, struct error *err);

// Writes the recording together with the story, from where that begins.
bool take_write(const struct take *take, struct story *story, int fd, struct error *err);

// Drops the recording.
void take_cleanup(struct take *take);
