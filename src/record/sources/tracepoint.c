#include "record/session.h"

const struct source tracepoint_source = {.name = "tracepoint", .argument = "GROUP:NAME", .about = "UNBUILT"};
