#include "record/session.h"

const struct source calls_source = {.name = "calls"};
