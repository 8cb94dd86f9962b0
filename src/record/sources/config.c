#include "record/session.h"

const struct source config_source = {.name = "config", .about = "UNBUILT"};
