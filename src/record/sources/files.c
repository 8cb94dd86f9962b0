#include "record/session.h"

const struct source files_source = {
        .name = "files",
        .about = "Opens, reads, writes and other file operations, with path, offset, duration and result",
        .needs = SOURCE_BIT(file_calls),
};
