// wpaexporter's -exporterconfig: a JSON file that says which profiles to apply to which traces.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vec.h"

struct export_job {
	const char *trace, *profile;
	const char *range[2]; // as typed, or NULL
	const char *key;      // the trace's name in the file, or NULL
};

struct export_jobs {
	struct export_job *items;
	size_t count, capacity;
};

// The texts are in the arena, and paths are as the file has them.
bool exporter_config_parse(const void *bytes, size_t size, struct arena *arena, struct export_jobs *jobs,
                           struct error *err);
bool exporter_config_read(const char *path, struct arena *arena, struct export_jobs *jobs, struct error *err);
