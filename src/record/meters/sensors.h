// Numbers that the kernel offers as files under /sys. Any thread may call.
#pragma once

#include <glob.h>

#include "base/units.h"
#include "base/vec.h"

struct sensor {
	char *name; // unique in its list
	char *path; // of its file or folder
};

struct sensors {
	struct sensor *items;
	size_t count, capacity;
};

// A name that is taken gets a number after it.
void sensors_add(struct sensors *sensors, const char *path, const char *name_format, ...) PRINTF_LIKE(3);
bool sensors_have(const struct sensors *sensors, const char *name);
void sensors_cleanup(struct sensors *sensors);

// The paths that match a pattern, in order. Released with SCOPED(paths).
glob_t sensor_paths(const char *pattern_format, ...) PRINTF_LIKE(1);
void paths_cleanup(glob_t *paths);

// The first line of the file at `path` followed by `suffix`; empty if it cannot be read.
struct short_text sensor_text(const char *path, const char *suffix);
bool sensor_number(const char *path, const char *suffix, int64_t *number_out);
