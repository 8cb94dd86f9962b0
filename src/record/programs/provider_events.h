// Turns the records of the provider library (base/provider_records.h) into events, spans, frames and counters.
#pragma once

#include "record/programs/transport.h"

extern const struct transport_client provider_client;

// For transport_each, as a source's `forget`.
void provider_forget(struct session *session, struct transport_program *program);
