#include "record/session.h"

const struct source network_source = {.name = "network", .about = "UNBUILT"};
