#include "report/transition_xml.h"

#include <inttypes.h>

#include "base/units.h"
#include "report/facts.h"
#include "report/report.h"
#include "report/sheet.h"
#include "report/transition.h"
#include "report/usage.h"
#include "trace/transitions.h"

struct document {
	struct model *model;
	struct buffer *out;
	int64_t least_percent, most_files, least_ns;
};

static void add_text(struct buffer *out, const char *name, struct string text)
{
	buffer_printf(out, " %s=\"", name);
	text_escape(out, text.text ? text : string_of("Unknown"), SYNTAX_XML);
	buffer_add_char(out, '"');
}

static void add_number(struct buffer *out, const char *name, int64_t number)
{
	buffer_printf(out, " %s=\"%" PRId64 "\"", name, number);
}

void transition_add_time(struct buffer *out, const char *name, int64_t time_ns)
{
	add_number(out, name, time_ns == MISSING ? -1 : time_ns / NS_PER_MS);
}

static struct range span_of(const struct result *rows, size_t row)
{
	int64_t start_ns = sheet_integer(rows, row, "time_ns");
	return (struct range){start_ns, start_ns + sheet_integer(rows, row, "duration_ns")};
}

static void add_span(struct buffer *out, struct range span)
{
	transition_add_time(out, "startTime", span.from_ns);
	transition_add_time(out, "endTime", span.to_ns);
	transition_add_time(out, "duration", span.to_ns - span.from_ns);
}

static void write_programs(const struct document *document, const struct usages *usages, struct range span)
{
	struct buffer *out = document->out;
	buffer_add_text(out, "        <perProcess>\n");
	VEC_FOR(program, &usages->programs) {
		double percent = 100.0 * (double)program->cpu_ns / (double)MAX(span.to_ns - span.from_ns, 1);
		if (percent < (double)document->least_percent)
			break;
		buffer_add_text(out, "          <perProcessCPUUsage");
		add_text(out, "name", string_of(program->name));
		transition_add_time(out, "time", program->cpu_ns);
		buffer_printf(out, " percentOfInterval=\"%.2f\"/>\n", percent);
	}
	buffer_add_text(out, "        </perProcess>\n");
}

static bool write_disk(const struct document *document, const struct usage *total, struct range span, struct error *err)
{
	struct buffer *out = document->out;
	struct pivot pivot = {{"disk_io", span, "path IS NOT NULL"}, "path", "sum(size) as bytes, count"};
	SCOPED(result) struct result *files = NULL;
	if (!pivot_run(document->model, &pivot, &files, err))
		return false;
	buffer_add_text(out, "        <diskIO");
	add_number(out, "totalBytes", total->read_bytes + total->written_bytes);
	add_number(out, "totalOps", total->reads + total->writes);
	add_number(out, "readBytes", total->read_bytes);
	add_number(out, "readOps", total->reads);
	add_number(out, "writeBytes", total->written_bytes);
	add_number(out, "writeOps", total->writes);
	buffer_add_text(out, ">\n          <files>\n");
	for (size_t row = 0; row < files->row_count && (int64_t)row < document->most_files; row++) {
		buffer_add_text(out, "            <file");
		add_text(out, "name", sheet_text(files, row, "path"));
		add_number(out, "totalBytes", sheet_integer(files, row, "bytes"));
		add_number(out, "totalOps", sheet_integer(files, row, "count"));
		buffer_add_text(out, "/>\n");
	}
	buffer_add_text(out, "          </files>\n        </diskIO>\n");
	return true;
}

static bool write_intervals(const struct document *document, const struct result *phases, struct error *err)
{
	for (size_t row = 0; row < phases->row_count; row++) {
		struct range span = span_of(phases, row);
		bool has_cpu = sheet_value(phases, row, "cpu_ns").kind != VALUE_NULL;
		bool has_disk = sheet_value(phases, row, "disk_ns").kind != VALUE_NULL;
		buffer_add_text(document->out, "      <interval");
		add_text(document->out, "name", sheet_text(phases, row, "phase"));
		add_span(document->out, span);
		buffer_add_text(document->out, ">\n");
		SCOPED(usages) struct usages usages = {0};
		if ((has_cpu || has_disk) && !usages_find(document->model, span, &usages, err))
			return false;
		if (has_cpu)
			write_programs(document, &usages, span);
		if (has_disk && !write_disk(document, &usages.total, span, err))
			return false;
		buffer_add_text(document->out, "      </interval>\n");
	}
	return true;
}

static bool write_services(const struct document *document, struct error *err)
{
	struct buffer *out = document->out;
	SCOPED(result) struct result *units = NULL;
	if (!transition_rows(document->model, (struct range){0}, PART_unit, &units, err))
		return false;
	buffer_add_text(out, "    <services>\n");
	for (size_t row = 0; row < units->row_count; row++) {
		struct range span = span_of(units, row);
		if (span.to_ns - span.from_ns < document->least_ns)
			break;
		buffer_add_text(out, "      <serviceTransition");
		add_text(out, "name", sheet_text(units, row, "unit"));
		add_text(out, "transition", sheet_text(units, row, "action"));
		transition_add_time(out, "totalTransitionTimeDelta", span.to_ns - span.from_ns);
		transition_add_time(out, "startedAt", span.from_ns);
		transition_add_time(out, "endedAt", span.to_ns);
		buffer_add_text(out, "/>\n");
	}
	buffer_add_text(out, "    </services>\n");
	return true;
}

static bool write_drivers(const struct document *document, struct error *err)
{
	static const struct {
		enum transition_part part;
		const char *phase, *type, *name, *activity; // the last two are columns
	} groups[] = {{PART_initcall, "initcalls", "Driver", "name", "kind"},
	              {PART_device, "devices", "Device", "device", "action"},
	              {PART_step, "steps", "Kernel", "step", "step"}};
	struct buffer *out = document->out;
	buffer_add_text(out, "    <pnp>\n");
	for (size_t i = 0; i < COUNT_OF(groups); i++) {
		SCOPED(result) struct result *calls = NULL;
		if (!transition_rows(document->model, (struct range){0}, groups[i].part, &calls, err))
			return false;
		buffer_printf(out, "      <phase name=\"%s\">\n", groups[i].phase);
		for (size_t row = 0;
		     row < calls->row_count && sheet_integer(calls, row, "duration_ns") >= document->least_ns; row++) {
			buffer_add_text(out, "        <pnpObject");
			add_text(out, "name", sheet_text(calls, row, groups[i].name));
			add_text(out, "type", string_of(groups[i].type));
			add_text(out, "activity", sheet_text(calls, row, groups[i].activity));
			add_span(out, span_of(calls, row));
			buffer_add_text(out, "/>\n");
		}
		buffer_add_text(out, "      </phase>\n");
	}
	buffer_add_text(out, "    </pnp>\n");
	return true;
}

static bool write_text(const struct action_request *request, struct output *out, struct error *err)
{
	struct request asked = {request->model, .path = request->path};
	const struct report *report;
	return report_prepare("boot", &asked, FORMAT_TEXT, &report, err) && report_run(report, &asked, out, err);
}

// A trace without the fact can still hold a sleep.
static bool check_transition(const struct action_request *request, const char *name, const struct result *phases,
                             struct error *err)
{
	SCOPED(facts) struct facts facts = {0};
	if (!facts_load(request->model, &facts, err))
		return false;
	const char *held = facts_text(&facts, FACT_TRANSITION);
	held = (held ? !strcmp(held, "hibernate") : phases->row_count != 0) ? "suspend" : held;
	if (!held)
		return fail(err, "the trace has no %s: xbootmgr, or 'wholetrace boot arm', records one", name);
	return !strcmp(held, name) || fail(err, "the trace is of a %.20s, not a %s: use -a %.20s", held, name, held);
}

bool transition_act(const struct action_request *request, const struct transition_layout *layout, struct output *out,
                    struct error *err)
{
	struct document document = {request->model, &out->pending, 1, 10, 10 * NS_PER_US};
	SCOPED(result) struct result *phases = NULL;
	if (!action_integer(request, "minCPUToShow", 0, &document.least_percent, err) ||
	    !action_integer(request, "maxFilesToShow", 0, &document.most_files, err) ||
	    !action_time(request, "minIntervalToShow", 0, NS_PER_US, &document.least_ns, err) ||
	    !action_time(request, "min", 0, NS_PER_US, &document.least_ns, err) ||
	    !transition_rows(request->model, (struct range){0}, PART_phase, &phases, err) ||
	    !check_transition(request, layout->name, phases, err))
		return false;
	if (action_has(request, "text"))
		return write_text(request, out, err);
	buffer_printf(document.out,
	              "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<results timeFormat=\"msec\">\n  <%s>\n    <timing",
	              layout->name);
	layout->add_timing(phases, document.out);
	buffer_add_text(document.out, ">\n");
	if (!write_intervals(&document, phases, err))
		return false;
	buffer_add_text(document.out, "    </timing>\n");
	if (!action_has(request, "summary") && (!write_services(&document, err) || !write_drivers(&document, err)))
		return false;
	buffer_printf(document.out, "  </%s>\n</results>\n", layout->name);
	return true;
}
