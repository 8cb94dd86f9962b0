// Writes a trace in another tool's format, or as a new trace of ours (docs/export.md).
#pragma once

#include "report/report.h"

enum export_format {
	EXPORT_PPROF,
	EXPORT_CHROME,
	EXPORT_SPEEDSCOPE,
	EXPORT_FOLDED,
	EXPORT_WTR
};

struct export_job {
	struct request request; // with the filters, --of, --waits and --by as typed
	enum export_format format;
	bool compresses, redacts;
};

// Sets the format from --to, or else from the output's name, and checks the options. Either may be NULL. The request
// needs no model yet.
bool export_prepare(struct export_job *job, const char *typed_format, const char *output_path, struct error *err);

bool export_run(const struct export_job *job, int fd, struct error *err);
