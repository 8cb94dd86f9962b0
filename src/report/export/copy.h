// Writes an open trace anew, with the names that the model has found for its frames. A text reaches the copy only when
// an event that is kept refers to it.
#pragma once

#include "report/export/tasks.h"

struct copy_options {
	const struct chosen_tasks *tasks;
	int64_t to_ns; // if not 0, the copy ends here, and what is under way then is unfinished
	bool redacts;
};

// Times stay as they are, and so do ids unless tasks are left out.
bool export_copy(struct model *model, const struct copy_options *options, int fd, struct error *err);
