#pragma once

#include "import/backlog.h"
#include "import/importer.h"

// For a file that has switches but not the wake-ups between them: each wait ends as its thread gets a CPU. So does the
// time before a thread's first run, unless it began within the trace.
void wakeups_supply(struct import *import, struct backlog *backlog);
