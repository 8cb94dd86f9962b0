#include "record/session.h"

const struct source power_source = {.name = "power", .about = "UNBUILT"};
