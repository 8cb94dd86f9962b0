#include "record/outcome.h"

#include <stdio.h>

uint32_t outcome_error(struct session *session, int64_t result)
{
	if (result >= 0 || result < -MOST_ERRNO || call_is_restart(result))
		return 0;
	const char *name = strerrorname_np((int)-result);
	if (name)
		return session_word(session, name);
	char text[16];
	snprintf(text, sizeof(text), "E%d", (int)-result);
	return trace_writer_string(session->writer, text);
}
