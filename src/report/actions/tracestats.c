#include <inttypes.h>
#include <strings.h>
#include <time.h>

#include "base/units.h"
#include "import/import.h"
#include "report/action.h"
#include "report/dumper_rows.h"
#include "report/facts.h"
#include "report/fields.h"
#include "report/sheet.h"
#include "trace/start_time.h"

static void add_label(struct output *out, const char *label)
{
	buffer_printf(&out->pending, "%-20s : ", label);
}

static void write_text(struct output *out, const char *label, const char *text)
{
	add_label(out, label);
	field_add_plain(&out->pending, string_of(text ? text : "Unknown"));
	output_end_line(out);
}

static void write_integer(struct output *out, const char *label, int64_t value)
{
	add_label(out, label);
	fields_print(out, "%" PRId64, value);
}

static void add_wall_time(struct output *out, const char *label, int64_t start_ns, int64_t offset_ns, bool local)
{
	SCOPED(mem) char *zoned = mem_printf("%s%s", label, local ? " (Local)" : " (UTC)");
	add_label(out, strcmp(label, "Boot time") ? zoned : label);
	int64_t wall_ns;
	if (start_ns < 0 || __builtin_add_overflow(start_ns, offset_ns, &wall_ns) || wall_ns < 0) {
		buffer_add_text(&out->pending, "Unknown");
		return;
	}
	char text[64];
	struct tm parts;
	time_t seconds = wall_ns / NS_PER_S;
	strftime(text, sizeof(text), "%Y/%m/%d:%H:%M:%S", (local ? localtime_r : gmtime_r)(&seconds, &parts));
	buffer_printf(&out->pending, "%s.%07lld", text, wall_ns % NS_PER_S / 100);
}

static void write_times(const struct model *model, const struct facts *facts, bool local, struct output *out)
{
	int64_t start_ns = start_time_parse_wall(facts_text(facts, FACT_START_TIME));
	int64_t uptime_ns = facts_integer(facts, FACT_START_SINCE_BOOT);
	add_wall_time(out, "Boot time", uptime_ns > 0 ? start_ns : -1, -MAX(uptime_ns, 0), local);
	output_end_line(out);
	const char *architecture = facts_text(facts, "architecture");
	write_text(out, "Native Pointer Size",
	           !architecture                ? NULL
	           : strstr(architecture, "64") ? "8 (64bit)"
	                                        : "4 (32bit)");
	add_wall_time(out, "Start time", start_ns, 0, local);
	output_end_line(out);
	add_wall_time(out, "End time", start_ns, model->end_ns, local);
	long long seconds = model->end_ns / NS_PER_S;
	fields_print(out, " (+ %lld:%02lld:%02lld:%02lld.%07lld)", seconds / 86400, seconds / 3600 % 24,
	             seconds / 60 % 60, seconds % 60, model->end_ns % NS_PER_S / 100);
}

static void write_event_span(const struct model *model, struct output *out)
{
	int64_t first_ns = model->end_ns, last_ns = 0;
	VEC_FOR(chunk, &model->trace->chunks) {
		if (chunk->type->counted) {
			first_ns = MIN(first_ns, chunk->first_ns);
			last_ns = MAX(last_ns, chunk->last_ns);
		}
	}
	write_integer(out, "First reliable event", microseconds(first_ns));
	write_integer(out, "Last event", microseconds(last_ns));
}

static void write_counts(const struct trace *trace, struct output *out)
{
	fields_print(out, "\nTotalCount,             Name, Rows of the dumper");
	SCOPED(buffer) struct buffer names = {0};
	for (enum event_id id = 0; id < EVENT_COUNT; id++) {
		if (!event_types[id].counted || !trace->row_counts[id])
			continue;
		names.count = 0;
		for (const struct dumper_row *row = dumper_rows; row->name; row++)
			if (row->event == id)
				buffer_printf(&names, " %s", row->name);
		fields_print(out, "%10" PRIu64 ", %16s,%s", trace->row_counts[id], event_types[id].name,
		             names.count ? buffer_text(&names) : " " DUMPER_OWN_PREFIX "*");
	}
	fields_print(out, "%10" PRIu64 ", %16s,", trace->event_count, "<All>");
}

static bool write_stack_counts(const struct action_request *request, struct output *out, struct error *err)
{
	fields_print(out, "\nTotalCount, StackCount, Table");
	for (size_t i = 0; i < table_decl_count; i++) {
		// The critical path has no events of its own.
		if (column_decl_index(table_decls[i], "stack") < 0 || !strcmp(table_decls[i]->name, "critical_path"))
			continue;
		SCOPED(result) struct result *counts = NULL;
		struct pivot pivot = {{table_decls[i]->name}, .show = "count, count(stack) as stacks"};
		if (!action_pivot(request, pivot, &counts, err))
			return false;
		if (sheet_integer(counts, 0, "count"))
			fields_print(out, "%10" PRId64 ", %10" PRId64 ", %s", sheet_integer(counts, 0, "count"),
			             sheet_integer(counts, 0, "stacks"), table_decls[i]->name);
	}
	return true;
}

static bool write_detail(const struct action_request *request, struct output *out, struct error *err)
{
	static const struct field providers[] = {
	        {"TotalCount", 0, "count"}, {"Provider", 16, "provider"}, {"Name", 0, "name"}, {0}};
	write_counts(request->model->trace, out);
	struct pivot pivot = {{"events"}, "provider, name", "count", "provider, name"};
	return (!request->model->trace->row_counts[EVENT_event] ||
	        action_write_pivot(request, pivot, providers, out, err)) &&
	       (!action_value(request, "detail", 0) || write_stack_counts(request, out, err));
}

static bool check_word(const struct action_request *request, const char *option, const char *word, const char *other,
                       struct error *err)
{
	const char *typed = action_value(request, option, 0);
	return !typed || !strcasecmp(typed, word) || (other && !strcasecmp(typed, other)) ||
	       fail_usage(err, "-%s takes %s or %s, not '%.100s'", option, word, other ? other : "nothing", typed);
}

static bool run(const struct action_request *request, struct output *out, struct error *err)
{
	SCOPED(facts) struct facts facts = {0};
	if (!check_word(request, "timezone", "utc", "local", err) ||
	    !check_word(request, "detail", "stack", NULL, err) ||
	    !check_word(request, "timespan", "actual", NULL, err) || !facts_load(request->model, &facts, err))
		return false;
	const char *zone = action_value(request, "timezone", 0);
	write_integer(out, "Number of Processors", facts_integer(&facts, "cpus"));
	write_text(out, "OS Version", facts_text(&facts, "kernel"));
	write_text(out, "Clock type", facts_text(&facts, FACT_FORMAT) ? facts_text(&facts, "clock") : "CLOCK_BOOTTIME");
	write_times(request->model, &facts, zone && !strcasecmp(zone, "local"), out);
	if (action_value(request, "timespan", 0))
		write_event_span(request->model, out);
	write_integer(out, "Total # Lost Buffers", facts_integer(&facts, "damaged_parts"));
	write_integer(out, "Total # Lost Events", facts_lost_events(request->model, &facts));
	output_end_line(out);
	write_integer(out, "Number of Traces", 1);
	buffer_add_text(&out->pending, "\nTrace name: ");
	field_add_plain(&out->pending, string_of(request->path));
	output_end_line(out);
	write_integer(out, "    Size in bytes", facts_integer(&facts, "size"));
	write_integer(out, "    Events", facts_integer(&facts, "events"));
	write_integer(out, "    Lost Stacks", facts_integer(&facts, "lost_stacks"));
	return !action_has(request, "detail") || write_detail(request, out, err);
}

static const struct action_option options[] = {
        {"timespan", "[actual]", "start and end (the default); also the first and last event"},
        {"detail", "[stack]", "events of each kind; also how many have stacks"},
        {"timezone", "utc|local", "of the times"},
        {0},
};

const struct action tracestats_action = {"tracestats", "when the trace was made, and what it lost", options, true, run};
