// The viewers of a folder's traces. Only the few that were used last stay loaded; another is loaded when it is asked
// for, so an address keeps working. Any thread may call.
#pragma once

#include "server/viewer.h"

// Its texts last as long as the process.
struct open_options {
	const char *source_folder;
	const char *const *symbol_paths;
	size_t symbol_path_count;
};

struct open_traces {
	int folder_fd;
	struct open_options options;
	pthread_mutex_t lock;
	VEC(struct open_trace *) traces; // the one that was used last is last
};

void open_traces_cleanup(struct open_traces *all);

// Answers a call of the viewer for the trace of that name.
struct reply open_traces_answer(struct open_traces *all, const char *name, const char *call, const char *request);

// For a page that arrives: begins to load the trace, unless it is loaded as the file is now.
void open_traces_renew(struct open_traces *all, const char *name);

// Lets go of a trace, for its memory and its room on the disk.
void open_traces_forget(struct open_traces *all, const char *name);
