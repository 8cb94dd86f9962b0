#include "record/session.h"

const struct source faults_source = {.name = "faults", .about = "UNBUILT"};
