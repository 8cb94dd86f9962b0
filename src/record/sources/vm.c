#include "record/session.h"

const struct source vm_source = {.name = "vm", .about = "UNBUILT"};
