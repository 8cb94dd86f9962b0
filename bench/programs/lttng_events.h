// The event of event_loop.c, as LTTng-UST wants it declared. It includes this file several times.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_events.h"

#if !defined(LTTNG_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LTTNG_EVENTS_H

#include <lttng/tracepoint.h>

// clang-format off
LTTNG_UST_TRACEPOINT_EVENT(bench, step,
	LTTNG_UST_TP_ARGS(long, step, int, size),
	LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(long, step, step) lttng_ust_field_integer(int, size, size)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
