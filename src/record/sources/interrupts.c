#include "record/session.h"

const struct source interrupts_source = {.name = "interrupts", .about = "UNBUILT"};
