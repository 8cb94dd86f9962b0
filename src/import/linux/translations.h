// The tracepoints that have events of their own. Each translation returns false to leave a firing generic.
#pragma once

#include "import/linux/tracepoints.h"

typedef bool translate_function(struct tracepoints *tracepoints, const struct hit *hit);

struct translation {
	const char *name; // as for fnmatch
	translate_function *translate;
	const char *needs; // another, without which it makes no sense
};

translate_function translate_switch, translate_waking, translate_wakeup, translate_migration, translate_new_task,
        translate_fork, translate_exec, translate_exit, translate_rename;
translate_function translate_idle, translate_frequency, translate_irq_entry, translate_softirq_entry,
        translate_vector_entry, translate_irq_exit, translate_softirq_exit, translate_vector_exit;
translate_function translate_insert, translate_issue, translate_completion;
translate_function translate_marker;

void finish_idle_stays(struct tracepoints *tracepoints);
void finish_requests(struct tracepoints *tracepoints);
void finish_spans(struct tracepoints *tracepoints);

static inline uint32_t word(const struct tracepoints *tracepoints, const char *text)
{
	return trace_writer_string(tracepoints->machine->import->writer, text);
}

// Ends now an event that holds its start as its time.
#define END_NOW(machine, event) ((event).duration_ns = (machine)->now_ns - EXCHANGE((event).time_ns, (machine)->now_ns))
