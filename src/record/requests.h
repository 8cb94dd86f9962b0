// How a recording is found by other commands, and what it answers them.
#pragma once

#include "record/recording.h"

// Takes the name, describes the recording in its status, and listens.
bool requests_open(struct recording *recording, struct error *err);

// Brings the status up to date, and leaves a copy for later commands if its state or file has changed.
void requests_update_status(struct recording *recording, enum recording_state state);

// Answers or queues each request that has come.
void requests_serve(struct recording *recording);

// Frees the name, and only then answers those who asked for the end.
void requests_close(struct recording *recording);
