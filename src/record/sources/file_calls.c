#include "record/session.h"

const struct source file_calls_source = {.name = "file-calls"};
