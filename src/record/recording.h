// A recorder with all that surrounds it: its files, its control socket, signals and saves. One loop serves `record`,
// `start` and `watch`:
//
//     SCOPED(recording) struct recording recording = {0};
//     recording_start(&recording, &plan, err) && recording_run(&recording, err) && recording_finish(&recording, err)
//
// A process has one, and one thread calls. Start it before any thread, since it blocks signals.
#pragma once

#include "base/units.h"
#include "record/endings.h"
#include "record/output/rotation.h"
#include "record/output/saves.h"

struct recording;

#define RECORDING_TICK_NS (250 * NS_PER_MS)

// What it points to must outlive the recording. Any function may be NULL.
struct recording_plan {
	const struct record_options *options;
	const char *name;     // in the foreground, NAME-2 and so on serve if it is taken
	const char *output;   // NULL for a ring that is not saved at its end
	char *const *command; // or NULL; the caller lets it run, with launch_release
	bool detached;        // `stop` and `cancel` may end it, and it leaves word of any other end

	const struct recorder_hooks *hooks; // or NULL
	void *context;
	// Every RECORDING_TICK_NS, and whenever something has woken the loop. A failure ends the recording.
	bool (*on_tick)(void *context, struct recording *recording, struct error *err);
	// When finishing has taken a second.
	void (*on_slow_finish)(void *context);
};

enum recording_end {
	ENDED_NOT,
	ENDED_BY_SIGNAL,
	ENDED_BY_SUBJECT, // its command, or the chosen processes
	ENDED_BY_TIME,
	ENDED_BY_SIZE,
	ENDED_BY_DISK,
	ENDED_BY_STOP,
	ENDED_BY_CANCEL,
};

struct recording {
	struct recording_plan plan;
	struct invoker invoker;
	struct recorder *recorder;
	struct endings endings;
	enum recording_end end;         // on_tick may set it
	struct recording_status status; // as of the last tick; after recording_finish, about the trace

	struct outfile output;
	struct rotation rotation;
	struct saves saves;
	struct claim claim;
	struct listener *listener;   // NULL in the foreground if there is no runtime folder
	VEC(struct caller *) enders; // who asked for the end, and hear of it once the name is free
	struct error failure;        // for them, if it has text
	int folder_fd, wake_fd;
	bool ran;
};

// Events are being recorded when it returns.
bool recording_start(struct recording *recording, const struct recording_plan *plan, struct error *err);

// Makes the loop tick as soon as `fd` is readable. on_tick must then read it.
bool recording_wake_on(struct recording *recording, int fd, struct error *err);

// Records until `end` is set, and then removes the probes, also after a failure.
bool recording_run(struct recording *recording, struct error *err);

// Saves what the recording holds from the time `from_ns` on, while it goes on. `note` may be NULL.
// Unless this fails, `done` is called later, by recording_finish or recording_cleanup at the latest.
bool recording_save(struct recording *recording, const char *path, const char *note, int64_t from_ns,
                    save_handler *done, void *context, struct error *err);

// Completes the saves and the trace. One more signal makes it do without debug information.
bool recording_finish(struct recording *recording, struct error *err);

// Why it ended, as a clause.
const char *recording_end_text(enum recording_end end);

// Frees the recorder and the name, for a caller who goes on to wait for the command.
void recording_withdraw(struct recording *recording);

// A recording that never ran leaves no file.
void recording_cleanup(struct recording *recording);
