#include "record/session.h"

const struct source hard_faults_source = {.name = "hard-faults", .about = "UNBUILT"};
