// Files of `name = value` lines under optional `[section]` headings, such as profiles and rules.
//
// Comments start with # or ;, at the start of a line or after a space. A byte order mark, the kind of line end,
// indentation, and quotes around a whole value make no difference. One thread at a time.
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
	SETTINGS_MOST_BYTES = 1 << 20,
	SETTINGS_MOST_LINE_BYTES = 16 << 10,
};

// Its text is valid during the call.
struct setting {
	const char *section; // in lower case, with single spaces; "" before the first heading
	const char *name;    // in lower case, with - for _ and spaces; NULL for the heading itself
	const char *value;
	int line;
};

// Its error is the cause alone: "FILE:LINE: " is put before it, and it becomes a usage error.
typedef bool setting_handler(void *context, const struct setting *setting, struct error *err);

// Stops at the first mistake. `origin` names the text in messages.
bool settings_parse(const char *origin, const char *text, size_t size, setting_handler *handler, void *context,
                    struct error *err);

// These read with the invoking user's rights, so that no message can show a line of a file that only root may read.
bool settings_read_bytes(const char *path, size_t limit_bytes, struct buffer *out, struct error *err);
bool settings_read_file(const char *path, setting_handler *handler, void *context, struct error *err);

// For a mistake that is found later. Returns false.
bool fail_at_line(struct error *err, const char *origin, int line);
