// The bytes of an export on their way to a file, through gzip or not. After a failed write everything is dropped.
#pragma once

#include "report/output.h"

struct sink {
	struct buffer pending; // writers add to this, and call sink_drain now and then
	struct output file;
	struct z_stream_s *deflater;
};

struct sink sink_over(int fd, bool compresses);
void sink_drain(struct sink *sink);

static inline bool sink_has_failed(const struct sink *sink)
{
	return sink->file.write_errno;
}

bool sink_finish(struct sink *sink, struct error *err);
void sink_cleanup(struct sink *sink);

// For JSON. The first adds `before` as it is; a NULL text is "".
void sink_add_text(struct sink *sink, const char *before, struct string text);
void sink_add_integer(struct sink *sink, const char *before, int64_t number);
