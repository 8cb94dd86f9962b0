#include "record/session.h"

const struct source files_source = {.name = "files", .about = "UNBUILT"};
