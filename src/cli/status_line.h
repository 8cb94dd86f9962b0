// A line of progress at the foot of the terminal on standard error. It is kept out of the scrolling region, so that a
// command which writes to the same terminal neither runs into it nor is overwritten by it.
#pragma once

#include <stdbool.h>

struct status_line {
	bool shown;
};

// Does nothing if standard error is no terminal, or while a program has the terminal in raw mode. `text` is ASCII.
void status_line_show(struct status_line *line, const char *text);

// Gives the whole terminal back.
void status_line_cleanup(struct status_line *line);
