// Part of trace/events.h.
#pragma once

#define EVENTS_vm(E)
