// Which window has the keyboard's focus on the X server that DISPLAY names.
//
// Neither the server nor its clients are trusted, so a child process does the talking, as the invoking user and with
// little memory. Titles are never asked for: they hold the names of documents, and often what is being typed.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

enum focus_news {
	FOCUS_MOVED,
	FOCUS_NO_SERVER, // it cannot be reached, or has gone; nothing follows
};

struct focus_notice {
	int64_t time_ns; // by the probes' clock
	uint32_t news;   // enum focus_news
	uint32_t window; // 0 if none has the focus
	uint32_t pid;    // as the window claims, or 0
	char class_name[108];
};

// Zeroed, it watches nothing.
struct focus {
	pid_t child;
	int fd;
};

// The child keeps a view of whatever memory is shared at this point, so call it before the probes' is mapped.
bool focus_start(struct focus *focus, struct error *err);

// False if there is nothing new. Never blocks.
bool focus_read(struct focus *focus, struct focus_notice *notice_out);

void focus_cleanup(struct focus *focus);
