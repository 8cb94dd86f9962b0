#include "record/session.h"

const struct source file_names_source = {.name = "file-names"};
