#include "record/io/call_spans.h"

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

struct sweep {
	struct session *session;
	span_test *is_stale;
	VEC(uint64_t) keys;
};

static void note_if_stale(void *context, uint64_t key, void *span)
{
	struct sweep *sweep = context;
	if (sweep->is_stale(sweep->session, key, span))
		vec_push(&sweep->keys, key);
}

void call_spans_drop_if(struct session *session, enum event_id id, span_test *is_stale)
{
	struct sweep sweep = {session, is_stale};
	spans_each(&session->spans, id, note_if_stale, &sweep);
	VEC_FOR(key, &sweep.keys)
		span_drop(&session->spans, id, *key);
	vec_free(&sweep.keys);
}
