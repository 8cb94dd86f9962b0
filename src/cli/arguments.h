// For commands with few arguments.
#pragma once

#include "cli/command.h"

// For one whose only option is --help. Leaves `optind` at its first argument, or is false with an exit status.
bool parse_no_options(const struct command *command, int argc, char **argv, int *status_out);

// The one argument after the options, or NULL.
bool parse_lone_argument(int argc, char **argv, const char **argument_out, struct error *err);

// Checks what -o was given for a trace, or NULL.
bool check_output_option(const char *path, struct error *err);
