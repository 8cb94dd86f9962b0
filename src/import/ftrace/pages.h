// The pages of ftrace's ring buffer, as trace.dat stores them for each CPU.
#pragma once

#include "import/ftrace/log.h"
#include "import/linux/tracing_data.h"

struct pages {
	struct log *log;
	struct tracing_data data;
	struct {
		uint32_t multiplier, shift;
	} tick; // in nanoseconds, if the clock is the CPU's counter
	bool sought_kallsyms;
	struct kallsyms *kallsyms;
};

// Adds the records to the log, which keeps pointers to them. False if some page is cut or damaged.
bool pages_read(struct pages *pages, struct cursor in, unsigned cpu);

void pages_cleanup(struct pages *pages);
