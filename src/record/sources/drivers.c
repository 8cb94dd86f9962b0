#include "record/session.h"

const struct source drivers_source = {.name = "drivers", .about = "UNBUILT"};
