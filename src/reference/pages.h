// The reference, written from the definitions that the program itself uses. This is a tool of the build, and no part of
// the program. Each function appends a whole page.
#pragma once

#include "cli/command.h"

// docs/commands.md, docs/sources.md and docs/tables.md.
void page_of_commands(struct buffer *page);
void page_of_sources(struct buffer *page);
void page_of_tables(struct buffer *page);

// Manual pages. `date` is as in 2027-01-31.
void manual_of_program(const char *date, struct buffer *page);
void manual_of_command(const struct command *command, const char *date, struct buffer *page);

// "wholetrace-record", or "xperf". The caller frees it.
char *manual_name(const struct command *command);
