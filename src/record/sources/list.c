#include "record/session.h"

#define SOURCES(S) S(samples) S(switches)

#define DECLARE(name) extern const struct source name##_source;
SOURCES(DECLARE)

#define LIST(name) &name##_source,
const struct source *const sources[] = {SOURCES(LIST) NULL};

_Static_assert(COUNT_OF(sources) <= MOST_SOURCES, "each source can have an event on each CPU");
