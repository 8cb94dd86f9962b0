// The saves that have been asked of a recording. The recorder writes one at a time, so the others wait their turn.
#pragma once

#include "control/listener.h"
#include "control/outfile.h"
#include "record/recorder.h"

// Called once, when the file is in its place or the save has failed.
typedef void save_handler(void *context, const char *path, const struct recorder_saved *saved);

struct saves {
	VEC(struct save {
		struct caller *caller; // who passed the file; if NULL, the rest applies
		struct outfile output;
		char *path;
		save_handler *done;
		void *context;
		int64_t from_ns;
	}) queue;
	bool begun; // the first one
};

// Takes the caller over.
void saves_add_caller(struct saves *saves, struct caller *caller);

// Makes the file now, with the user's rights. `from_ns` is as for recorder_save_begin.
bool saves_add_file(struct saves *saves, const char *path, const struct invoker *invoker, int64_t from_ns,
                    save_handler *done, void *context, struct error *err);

// Begins and ends saves. True if none is left.
bool saves_advance(struct saves *saves, struct recorder *recorder, int64_t patience_ns);

// Fails those that are left. The recorder must be gone.
void saves_cleanup(struct saves *saves);

// Puts the figures of a saved trace in a status.
void saved_to_status(const struct recorder_saved *saved, struct recording_status *status);
