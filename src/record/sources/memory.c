#include "record/session.h"

const struct source memory_source = {.name = "memory", .about = "UNBUILT"};
