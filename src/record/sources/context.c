#include "record/session.h"

const struct source context_source = {.name = "context"};
