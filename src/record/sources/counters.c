#include "record/session.h"

const struct source counters_source = {.name = "counters", .about = "UNBUILT"};
