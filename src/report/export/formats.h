// The writers of the formats. Each gets a request whose `where` is set. Private to this folder.
#pragma once

#include "report/export/sink.h"
#include "report/report.h"

bool export_pprof(const struct request *request, struct sink *sink, struct error *err);
bool export_speedscope(const struct request *request, struct sink *sink, struct error *err);

// This one goes by `tasks` rather than by `where`.
struct chosen_tasks;
bool export_chrome(const struct request *request, const struct chosen_tasks *tasks, struct sink *sink,
                   struct error *err);
