#include "cli/status_line.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>

#include "base/scope.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define DOWN_AND_UP "\033D\033M" // scrolls if the cursor is on the last row
#define ERASE_ROW "\033[2K"

static struct winsize terminal_size(void)
{
	struct winsize size = {0};
	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	return size.ws_row > 1 && size.ws_col > 1 ? size : (struct winsize){.ws_row = 24, .ws_col = 80};
}

void status_line_show(struct status_line *line, const char *text)
{
	const char *kind = getenv("TERM");
	if (kind && !strcmp(kind, "dumb"))
		return;
	struct termios mode;
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	if (tcgetattr(STDERR_FILENO, &mode) || !(mode.c_lflag & ICANON) ||
	    (foreground > 0 && foreground != getpgrp())) {
		status_line_cleanup(line);
		return;
	}
	struct winsize size = terminal_size();
	fprintf(stderr, "%s" SAVE_CURSOR "\033[1;%dr\033[%d;1H" ERASE_ROW "%.*s" RESTORE_CURSOR,
	        EXCHANGE(line->shown, true) ? "" : DOWN_AND_UP, size.ws_row - 1, size.ws_row, size.ws_col - 1, text);
}

void status_line_cleanup(struct status_line *line)
{
	if (EXCHANGE(line->shown, false))
		fprintf(stderr, SAVE_CURSOR "\033[r\033[%d;1H" ERASE_ROW RESTORE_CURSOR, terminal_size().ws_row);
}
