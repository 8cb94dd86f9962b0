// What is wrong in a trace, each with its evidence, its time, and a way to see it. docs/findings.md gives the
// thresholds. A kind of trouble is a function in findings/, and a line in the list of findings/finder.h.
#pragma once

#include "report/report.h"

struct finding {
	const char *kind; // such as "cpu_hog"
	struct range range;
	uint32_t process; // the one that it is about, or 0
	struct buffer title, evidence;

	// What shows it in a terminal: the command's name, and what follows the file but for the range.
	const char *command;
	struct buffer arguments;

	// What shows it in the viewer: a declared graph, and an SQL condition if that is not empty.
	const char *table, *graph;
	struct buffer where;
};

struct findings {
	struct finding *items;
	size_t count, capacity;
};

// Causes come before what they cause: a lock before the queue for a CPU, and that before the hog.
bool findings_find(struct model *model, struct range range, struct findings *findings, struct error *err);
void findings_cleanup(struct findings *findings);

// The columns are kind, start_ns, end_ns, process, pid, title, evidence and command. `path` names the trace.
struct result *findings_list(struct model *model, const struct findings *findings, const char *path);

// Writes the first `limit` of them as text, or a line that says that there are none.
void findings_write(const struct findings *findings, const struct request *request, size_t limit, struct output *out);
