// Decides when the rules of `watch` fire, from the events of a recording as they are written.
//
// A rule about a level fires once each time that the level stays over its threshold for long enough; one about an event
// fires for each. Either then rests for its cool-down, and stops at its limit. The recording's thread calls.
#pragma once

#include "control/incidents.h"
#include "record/spans.h"

struct triggers;

// The rules outlive it.
struct triggers *triggers_create(const struct watch_rules *rules, unsigned cpu_count);
void triggers_free(struct triggers *triggers);
DEFINE_CLEANUP(triggers, triggers_free)

// Sets those that the rules need.
void triggers_choose_events(const struct triggers *triggers, bool types[EVENT_COUNT]);

// `writer` knows the event's strings.
void triggers_on_event(struct triggers *triggers, const struct trace_writer *writer, enum event_id id,
                       const void *event);

// The trace's ids are about to be given out anew.
void triggers_forget(struct triggers *triggers);

// Looks at the levels and at what is under way. Call it some times a second.
void triggers_check(struct triggers *triggers, const struct trace_writer *writer, const struct spans *spans,
                    int64_t now_ns);

// The oldest firing that has not been taken; false if there is none.
bool triggers_take(struct triggers *triggers, struct cause *firing_out);
