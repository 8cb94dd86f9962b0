#include "record/session.h"

const struct source disk_source = {.name = "disk", .about = "UNBUILT"};
