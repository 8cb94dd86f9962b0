#include "record/session.h"

const struct source ipc_source = {.name = "ipc", .about = "UNBUILT"};
