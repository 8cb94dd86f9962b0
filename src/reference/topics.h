// What a command's page says beyond its --help, such as the sources, or xperf's actions.
#pragma once

#include "cli/help.h"
#include "record/source.h"

// Each appends parts.
void topic_of_sources(struct help *help);
void topic_of_profiles(struct help *help);
void topic_of_tables(struct help *help);
void topic_of_processing(struct help *help);

// "disk", or "tracepoint:GROUP:NAME". The caller frees it.
char *topic_source_term(enum source_id id);
