#include "cli/compat/listings.h"

#include "base/suggest.h"
#include "base/units.h"
#include "cli/compat/standing.h"
#include "control/windows/built_ins.h"
#include "control/windows/flags.h"
#include "control/windows/providers.h"
#include "control/windows/wprp.h"

#define WRITE_FIELD(out, label, ...) (output_printf(out, INK_PLAIN, "%-22s: ", label), WRITE_LINE(out, __VA_ARGS__))

static const char *sources_text(const char *sources)
{
	return !sources ? "no meaning on Linux" : *sources ? sources : "always recorded";
}

static void list_flags(struct output *out)
{
	WRITE_LINE(out, "Kernel Flags:");
	for (const struct kernel_flag *flag = kernel_flags; flag->name; flag++)
		WRITE_LINE(out, "       %-15s: %s (%s)", flag->name, flag->about, sources_text(flag->sources));
}

static void list_groups(struct output *out)
{
	WRITE_LINE(out, "Kernel Groups:");
	for (const struct kernel_group *group = kernel_groups; group->name; group++)
		WRITE_LINE(out, "       %-15s: %s", group->name, group->flags);
}

static void list_user_providers(struct output *out)
{
	WRITE_LINE(out, "Known User Mode Providers:");
	for (const struct windows_provider *known = windows_providers; known->name; known++)
		WRITE_LINE(out, "       %s: %s (%s)", known->guid, known->name, sources_text(known->sources));
	WRITE_LINE(out, "       %-36s: %s", "NAME", "A provider of a program that uses wholetrace.h");
	WRITE_LINE(out, "       %-36s  %s", "", "To find their names: sudo wholetrace record -e 'provider:*'");
	WRITE_LINE(out, "       %-36s: %s", "tracepoint:GROUP:NAME", "See 'sudo wholetrace sources tracepoint'");
}

bool list_providers(const char *const *kinds, size_t count, struct output *out, struct error *err)
{
	static void (*const parts[])(struct output *) = {list_user_providers, list_flags, list_groups};
	static const char *const names[] = {"K",      "KF",          "KG",           "I",         "R",
	                                    "Kernel", "KernelFlags", "KernelGroups", "Installed", "Registered"};
	static const unsigned part_bits[] = {6, 2, 4, 1, 1};
	unsigned wanted = count ? 0 : ~0U;
	for (size_t i = 0; i < count; i++) {
		size_t index = 0;
		while (index < COUNT_OF(names) && strcasecmp(kinds[i], names[index]) != 0)
			index++;
		if (index == COUNT_OF(names))
			return fail_unknown(err, "kind of provider", kinds[i], names, COUNT_OF(names));
		wanted |= part_bits[index % COUNT_OF(part_bits)];
	}
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		if (!(wanted >> i & 1))
			continue;
		if (wanted & ((1U << i) - 1))
			output_end_line(out);
		parts[i](out);
	}
	return true;
}

void list_stack_flags(struct output *out)
{
	size_t width = EXCHANGE(out->width, 100);
	WRITE_LINE(out,
	           "-stackwalk A+B, or @FILE. A flag gives stacks to all the events of its source, if that is on.");
	for (const struct stack_flags *row = stack_flags; row->names; row++) {
		output_printf(out, INK_PLAIN, "  %-12s", row->source ? row->source : "no meaning");
		out->margin = out->column;
		output_paragraph(out, INK_PLAIN, "%s", row->names);
		out->margin = 0;
	}
	out->width = width;
}

void list_counters(struct output *out)
{
	WRITE_LINE(out, "%-3s %-30s %s", "Id", "Name", "Perf event");
	for (const struct windows_counter *known = windows_counters; known->name; known++)
		WRITE_LINE(out, "%3d %-30s %s", (int)(known - windows_counters), known->name, known->event);
}

static bool list_file(const char *path, struct output *out, struct error *err)
{
	SCOPED(wprp_file) struct wprp_file file = {0};
	if (!wprp_read(path, &file, err))
		return false;
	for (size_t i = 0; i < file.profiles.count; i++) {
		const char *name = wprp_profile_name(file.profiles.items[i]);
		SCOPED(wpr_loaded) struct wpr_loaded loaded = {0};
		SCOPED(buffer) struct buffer unsupported = {0};
		if (!wprp_profile_is_listed(&file, i))
			continue;
		if (!wprp_translate(&file, (struct wprp_choice){name}, &loaded, err))
			return false;
		WRITE_LINE(out, "    %-27s %s", name, loaded.profile.about ? loaded.profile.about : "");
		profile_words_list(&loaded.profile.unsupported, &unsupported);
		if (unsupported.count)
			WRITE_LINE(out, "    %-27s Unsupported: %s", "", buffer_text(&unsupported));
	}
	return true;
}

bool list_wpr_profiles(const char *path, struct output *out, struct error *err)
{
	if (path)
		return list_file(path, out, err);
	for (const struct wpr_profile *known = wpr_profiles; known->name; known++)
		WRITE_LINE(out, "    %-27s %s%s", known->name, known->about,
		           known->flags || known->ours ? "" : " (no meaning on Linux)");
	return true;
}

static void write_words(struct output *out, const char *label, const struct profile_words *words, const char *if_none)
{
	SCOPED(buffer) struct buffer list = {0};
	profile_words_list(words, &list);
	if (list.count || if_none)
		WRITE_FIELD(out, label, "%s", list.count ? buffer_text(&list) : if_none);
}

bool list_profile_details(const char *list, bool to_file, struct output *out, struct error *err)
{
	SCOPED(mem) char *copy = mem_strdup(list);
	for (char *rest = copy; rest;) {
		SCOPED(wpr_loaded) struct wpr_loaded loaded = {0};
		const struct profile *profile = &loaded.profile;
		if (!wpr_load(strsep(&rest, access(rest, F_OK) ? "+" : ""), to_file, &loaded, err))
			return false;
		WRITE_FIELD(out, "Profile", "%s", loaded.id);
		WRITE_FIELD(out, "Description", "%s", profile->about ? profile->about : "");
		write_words(out, "Sources", &profile->sources, "processes and modules alone");
		write_words(out, "Stacks", profile->light ? &(struct profile_words){0} : &profile->stacks,
		            profile->light ? "none" : "the usual ones");
		write_words(out, "Heap processes", &loaded.heap_pids, NULL);
		if (profile->ring_bytes)
			WRITE_FIELD(out, "Buffers", "%s", format_size(profile->ring_bytes).text);
		write_words(out, "Unsupported", &profile->unsupported, NULL);
		output_end_line(out);
	}
	return true;
}

void list_interval(const struct client *client, struct output *out)
{
	struct standing standing;
	standing_read(client, &standing);
	int interval = standing.interval ? (int)standing.interval : USUAL_INTERVAL;
	WRITE_LINE(out, "Current Profile Interval = %d [%.4fms]%s", interval, (double)interval / USUAL_INTERVAL,
	           standing.cached ? " (cached)" : "");
}

static void write_number(struct output *out, const char *label, int64_t number)
{
	WRITE_FIELD(out, label, "%lld", (long long)number);
}

static void write_setting(struct output *out, const char *label, int64_t given)
{
	if (given)
		write_number(out, label, given);
	else
		WRITE_FIELD(out, label, "default");
}

bool list_logger(const struct client *client, const struct logger *logger, struct output *out)
{
	const struct logger_settings *settings = &logger->settings;
	SCOPED(vec) struct status_list list = {0};
	client_list(client, logger->name, &list);
	const struct recording_status *status = list.items;
	if (!list.count)
		return false;
	SCOPED(mem) char *flags = mem_strdup(settings->on);
	for (char *end = flags; (end = strchr(end, '\n'));)
		*end = '+';
	WRITE_FIELD(out, "Logger Name", "%s", settings->title);
	WRITE_FIELD(out, "Logger Id", "%s", logger->name);
	write_number(out, "Logger Thread Id", status->pid);
	write_setting(out, "Buffer Size", settings->buffer_kb);
	write_setting(out, "Maximum Buffers", settings->max_buffers);
	write_setting(out, "Minimum Buffers", settings->min_buffers);
	write_number(out, "Events Written", status->events);
	write_number(out, "Events Lost", status->lost_events);
	write_number(out, "Log Buffers Lost", status->gaps);
	write_number(out, "Real Time Buffers Lost", 0);
	WRITE_FIELD(out, "Log File Mode", "%s",
	            status->mode == MODE_RING ? "Buffered" : logger_mode_names[settings->mode]);
	write_number(out, "Maximum File Size", settings->max_file_mb);
	WRITE_FIELD(out, "Log Filename", "%s", logger->path);
	WRITE_FIELD(out, "Trace Flags", "%s", flags);
	WRITE_FIELD(out, "Sources", "%s", status->sources);
	WRITE_FIELD(out, "Stacks", "%s", status->stacks);
	WRITE_FIELD(out, "State", "%s%s%s", recording_state_names[status->state], *status->remark ? ": " : "",
	            status->remark);
	output_end_line(out);
	return true;
}
