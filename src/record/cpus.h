// The perf events on each CPU, which must be opened again whenever a CPU comes back online.
#pragma once

#include "record/session.h"

// How many CPUs could be online without new hardware.
bool cpus_count(unsigned *count_out, struct error *err);

// Starts following mappings on every online CPU.
bool cpus_open_mappings(struct session *session, int epoll_fd, struct error *err);

// Starts the sources' own events.
bool cpus_open_sources(struct session *session, struct error *err);
void cpus_close_sources(struct session *session);

// Reopens the events of CPUs that have gone off or on, and notes the gap, and that of a sleep of the machine.
void cpus_follow_hotplug(struct session *session, int epoll_fd);

// Notes the gaps that are still open when the recording ends.
void cpus_note_offline(struct session *session, int64_t end_ns);

void cpus_cleanup(struct session *session);
