// Part of trace/events.h.
#pragma once

#define EVENTS_faults(E)
