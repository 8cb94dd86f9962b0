// What a recording that has ended or crashed leaves: its status, and perhaps a trace.
#pragma once

#include "control/client.h"
#include "control/outfile.h"

static inline bool is_leftover(const struct recording_status *status)
{
	return status->state == RECORDING_ENDED || status->state == RECORDING_CRASHED;
}

static inline bool leftover_has_trace(const struct recording_status *status)
{
	return status->parked || (*status->file && (status->mode != MODE_RING || status->state == RECORDING_ENDED));
}

// Moves its trace to an open output, and commits that.
bool leftover_move(const struct client *client, const struct recording_status *status, struct outfile *output,
                   struct error *err);

// Frees the name. A trace outside the runtime folder stays.
void leftover_clear(const struct client *client, const struct recording_status *status);

// The same, and tells the user what became of the recording.
void leftover_dismiss(const struct client *client, const struct recording_status *status);
