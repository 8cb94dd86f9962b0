// The processor's energy counters (RAPL), from /sys/class/powercap. The session's thread calls.
#pragma once

#include "record/meters/sensors.h"
#include "record/session.h"

struct energy {
	struct sensors zones;
	VEC(struct energy_count {
		int64_t range_uj; // it goes back to 0 after this
		int64_t last_uj;  // -1 before the first reading
		int64_t last_ns, total_uj;
	}) counts; // one for each zone
};

void energy_find(struct energy *energy);

// Writes what each zone has used since the last call. A counter takes minutes to go round, so each second will do.
void energy_write(struct energy *energy, struct session *session);

void energy_cleanup(struct energy *energy);
