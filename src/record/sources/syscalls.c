#include "record/session.h"

const struct source syscalls_source = {.name = "syscalls", .about = "UNBUILT"};
