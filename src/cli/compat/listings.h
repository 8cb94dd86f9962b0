// What xperf and wpr print when they are asked what there is. Scripts read it, so the labels are those of Windows.
#pragma once

#include "cli/compat/loggers.h"
#include "report/output.h"

#define WRITE_LINE(out, ...) (output_printf(out, INK_PLAIN, __VA_ARGS__), output_end_line(out))

// `kinds` are as for xperf -providers; without any, it lists everything.
bool list_providers(const char *const *kinds, size_t count, struct output *out, struct error *err);

void list_stack_flags(struct output *out);
void list_counters(struct output *out);

// The built-in ones, or those of a .wprp file if `path` is not NULL.
bool list_wpr_profiles(const char *path, struct output *out, struct error *err);

// "NAME+FILE!NAME..."
bool list_profile_details(const char *list, bool to_file, struct output *out, struct error *err);

void list_interval(const struct client *client, struct output *out);

// Lists nothing, and returns false, if it has just gone.
bool list_logger(const struct client *client, const struct logger *logger, struct output *out);
