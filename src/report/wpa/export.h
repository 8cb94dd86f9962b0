// The table of a profile's graph as wpaexporter writes it: CSV with WPA's headings and units.
#pragma once

#include "query/result.h"
#include "report/output.h"
#include "report/wpa/profile.h"

// A row for each combination of the graph's keys, or without keys for each event. The stack tags have been applied.
bool wpa_export_run(struct model *model, const struct wpa_graph *graph, struct range range, struct result **result_out,
                    struct error *err);

bool wpa_export_write(const struct wpa_graph *graph, const struct result *result, struct range range, char delimiter,
                      struct output *out, struct error *err);

// Appends text as part of a file's name: whatever could make it a path, or trouble a shell, becomes `_`.
void wpa_export_add_name(struct buffer *name, const char *text);
