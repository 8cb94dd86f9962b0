// Finds who was at the other end of each `ipc` event, by following the messages through their queues.
//
// A pipe or socket has no owner: it is inherited, passed on and shared. So the peer of a receive is the thread that
// sent its first byte, and the peer of a send is the thread that received its first byte.
#pragma once

#include "model/model.h"

struct peers {
	uint32_t *items; // a thread for each event, or 0
	size_t count, capacity;
};

// Release the list with SCOPED(vec).
bool peers_find(struct model *model, struct peers *peers, struct error *err);
