// What follows the saving of an incident's trace: its summary, the folder's size limit, and the rules' commands.
//
// A process of its own does all that, as the invoking user and at ordinary priority, so that none of it has root's
// rights or can hold up the recorder.
#pragma once

#include <limits.h>

#include "control/invoker.h"
#include "control/rules.h"

enum {
	MOST_CAUSES = 16
};

struct incident {
	char trace[PATH_MAX];
	unsigned cause_count;
	struct cause {
		const struct watch_rule *rule;
		int64_t time_ns;
		char reason[400]; // holds names that programs chose
	} causes[MOST_CAUSES];
};

struct clerk {
	pid_t pid; // 0 until it is started
	int socket;
};

typedef void complaint_handler(const char *format, ...);

// Makes the folder if it is missing. It forks, so the caller must have one thread.
bool clerk_start(struct clerk *clerk, const char *folder, int64_t folder_bytes, complaint_handler *complain,
                 struct error *err);

// Never waits. The incident's rules must have been read before clerk_start.
bool clerk_hand_over(const struct clerk *clerk, const struct incident *incident, struct error *err);

// Waits for the summaries that are due, though not for commands.
void clerk_cleanup(struct clerk *clerk);

// An unused path for the trace of an incident that is named for a rule. The caller frees it.
char *incident_path(const char *folder, const struct watch_rule *rule);
