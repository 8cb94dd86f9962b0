#include "record/session.h"

const struct source config_source = {
        .name = "config",
        .about = "Who reads or changes configuration: /etc, /proc/sys, /sys and users' settings",
        .needs = SOURCE_BIT(file_calls),
};
