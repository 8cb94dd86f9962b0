// make_trace < EVENTS > FILE.wtr writes the trace that the text describes; tests/support/trace_text.h gives its form.
#include <stdio.h>

#include "base/file.h"
#include "support/trace_text.h"

int main(void)
{
	SCOPED(buffer) struct buffer text = {0};
	struct error err;
	bool read = file_read_rest(STDIN_FILENO, &text, SIZE_MAX / 2) || fail_os(&err, "reading the events");
	if (read && trace_text_write(buffer_text(&text), STDOUT_FILENO, &err))
		return 0;
	fprintf(stderr, "make_trace: %s\n", err.text);
	return 1;
}
