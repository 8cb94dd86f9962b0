// Turns what people type about a thread, a process or a span into the question of a critical path.
#pragma once

#include "base/buffer.h"
#include "model/path/question.h"

// As typed; NULL if not given.
struct asking {
	const char *tid, *pid, *process;
	const char *span, *where; // a name, and a condition on the table `events`
	bool all;                 // everything that matches, rather than the longest
	struct range range;
	uint32_t thread; // a key, in place of the texts; or 0
};

struct asked {
	struct question question;
	struct buffer title;
	size_t match_count;
};

// Nothing to explain is a usage error.
bool asking_resolve(struct model *model, const struct asking *asking, struct asked *asked, struct error *err);
void asked_cleanup(struct asked *asked);

// Appends "--tid 12 (server/worker), ..." for the threads that ran longest; `process` is a key, or 0 for any.
// `except` has two threads' keys, or zeros, that are passed over.
bool asking_suggest(struct model *model, struct range range, uint32_t process, const uint32_t except[2],
                    struct buffer *out, struct error *err);
