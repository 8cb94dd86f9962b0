#include "record/session.h"

const struct source input_source = {.name = "input", .about = "UNBUILT"};
