// Part of trace/events.h.
#pragma once

#define EVENTS_power(E)
