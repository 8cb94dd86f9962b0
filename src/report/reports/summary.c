// One screen about the subject of the recording: the processes that were asked for, or else the recorded command with
// its descendants, or else whatever was active.
#include <inttypes.h>

#include "base/shell.h"
#include "base/units.h"
#include "import/import.h"
#include "model/event_kinds.h"
#include "model/plain_weights.h"
#include "report/activity.h"
#include "report/call_rows.h"
#include "report/facts.h"
#include "report/findings.h"
#include "report/glance.h"
#include "report/shares.h"
#include "report/sheet.h"
#include "report/stack_measure.h"
#include "report/subject.h"
#include "trace/transitions.h"

enum {
	FINDING_ROWS = 4,
	PROGRAM_ROWS = 3,
	FUNCTION_ROWS = 6,
	WAIT_ROWS = 4,
	SPAN_ROWS = 6,
	MARK_ROWS = 3,
	WIDEST = 120,
	DOMINANT_PERCENT = 20,
	FINEST_SHARE = 200, // of the trace, for a function to be named
};

struct summary {
	const struct request *request;
	struct facts facts;
	struct findings findings;
	struct buffer subject; // SQL for the command's processes, if the trace has others too
	struct result *programs, *others, *functions, *waits, *spans, *activity, *marks;
	int64_t ready_ns;
	bool has_periods;
};

static void summary_cleanup(struct summary *summary)
{
	facts_cleanup(&summary->facts);
	findings_cleanup(&summary->findings);
	buffer_cleanup(&summary->subject);
	result_cleanup(&summary->programs);
	result_cleanup(&summary->others);
	result_cleanup(&summary->functions);
	result_cleanup(&summary->waits);
	result_cleanup(&summary->spans);
	result_cleanup(&summary->activity);
	result_cleanup(&summary->marks);
}

static bool find_programs(const struct request *request, const char *where, struct result **result_out,
                          struct error *err)
{
	bool sampled = request->model->trace->row_counts[EVENT_sample];
	struct pivot pivot = {{sampled ? "samples" : "switches", request->range, where},
	                      "process",
	                      "sum(run_ns) as cpu_ns, distinct(pid) as processes, sum(interrupt_ns) as interrupt_ns",
	                      .limit = PROGRAM_ROWS};
	return shares_run(request->model, &pivot, result_out, err);
}

// Where nothing tells of CPU time, as in most of Chrome's JSON, the spans say where the time went.
static bool find_spans(struct summary *summary, const char *subject, struct error *err)
{
	const struct request *request = summary->request;
	if (summary->programs->row_count)
		return true;
	SCOPED(mem) char *where = mem_printf(IS_SPAN " AND (%s)", subject ? subject : "1");
	struct pivot pivot = {{"events", request->range, where},
	                      "name",
	                      "sum(self_ns) as self_ns, sum(total_ns) as total_ns, count",
	                      .limit = SPAN_ROWS};
	return pivot_run(request->model, &pivot, &summary->spans, err) &&
	       stack_measure_find_periods(request->model, &summary->has_periods, err);
}

static bool gather(struct summary *summary, struct error *err)
{
	const struct request *request = summary->request;
	if (!facts_load(request->model, &summary->facts, err) ||
	    !findings_find(request->model, request->range, &summary->findings, err))
		return false;
	if (request->where)
		buffer_add_text(&summary->subject, request->where);
	else
		subject_find(&summary->facts, &summary->subject);
	const char *subject = summary->subject.count ? buffer_text(&summary->subject) : NULL;
	SCOPED(mem) char *others = subject ? mem_printf("NOT (%s)", subject) : NULL;
	struct tree_query query = {
	        {"samples", request->range, subject}, .weight = "weight_ns", .shape = TREE_FUNCTIONS};
	struct pivot marks = {{"marks", request->range}, NULL, "time_ns, text", "time_ns desc", MARK_ROWS};
	SCOPED(tree) struct tree *tree = NULL;
	if (!pivot_run(request->model, &marks, &summary->marks, err) ||
	    !find_programs(request, subject, &summary->programs, err) ||
	    (others && !find_programs(request, others, &summary->others, err)) || !find_spans(summary, subject, err) ||
	    !activity_find(request->model, request->range, subject, &summary->activity, err) ||
	    !tree_build(request->model, &query, &tree, err))
		return false;
	struct result *functions = summary->functions = call_rows_flat(request->model, tree, false, FUNCTION_ROWS);
	int64_t least_ns = MAX(tree->selected_weight, request_duration_ns(request)) / FINEST_SHARE;
	while (functions->row_count && sheet_integer(functions, functions->row_count - 1, "self_ns") <= least_ns)
		functions->row_count--;
	return subject_waits(&summary->facts, request->range, request->where, WAIT_ROWS, &summary->waits,
	                     &summary->ready_ns, err);
}

static void write_recording(const struct summary *summary, struct output *out)
{
	const struct request *request = summary->request;
	const struct facts *facts = &summary->facts;
	const char *command = facts_text(facts, "command"), *host = facts_text(facts, "host");
	output_text(out, INK_STRONG, string_of(command ? command : request->path));
	output_end_line(out);

	SCOPED(buffer) struct buffer text = {0};
	if (request->range_text)
		buffer_printf(&text, "%s (%s) out of ", format_duration(request_duration_ns(request)).text,
		              request->range_text);
	buffer_printf(&text, "%s", format_duration(request->model->trace->duration_ns).text);
	const char *scope = facts_text(facts, "scope");
	if (scope && strcmp(scope, "command") != 0)
		buffer_printf(&text, " of %s%s", subject_is_machine(&summary->facts) ? "the whole " : "", scope);
	if (host)
		buffer_printf(&text, " on %s", host);
	if (facts_integer(facts, "cpus"))
		buffer_printf(&text, ", %" PRId64 " CPUs", facts_integer(facts, "cpus"));
	buffer_printf(&text, ", %s events, ", format_count(facts_integer(facts, "events")).text);
	int64_t lost = facts_integer(facts, "lost_events");
	if (lost || facts_has_gaps(request->model, facts))
		buffer_printf(&text, "%s lost", lost ? format_count(lost).text : "some");
	else
		buffer_add_text(&text, request->model->trace->damage.count ? "damaged" : "none lost");
	if (facts_integer(facts, "lost_stacks"))
		buffer_printf(&text, ", %s without their stack",
		              format_count(facts_integer(facts, "lost_stacks")).text);
	output_paragraph(out, INK_PLAIN, "%s", buffer_text(&text));
	if (request->where)
		output_paragraph(out, INK_PLAIN, "Only %s; the findings are of the whole trace.", request->where);
}

// The last ones, since a save's note and a rule's reason come at the end.
static void write_marks(const struct result *marks, struct output *out)
{
	for (size_t row = marks->row_count; row--;) {
		output_printf(out, INK_FAINT,
		              "Mark at %.3f s: ", (double)sheet_integer(marks, row, "time_ns") / NS_PER_S);
		output_text(out, INK_PLAIN, sheet_text(marks, row, "text"));
		output_end_line(out);
	}
}

static void write_section(const struct result *result, const char *columns, struct output *out)
{
	if (result->row_count)
		sheet_write(
		        &(struct sheet){result, .columns = columns, .plain_headings = true, .indent = 2, .terse = true},
		        out);
}

static void write_others(const struct result *others, struct output *out)
{
	output_printf(out, INK_FAINT, "  Elsewhere on the machine, %s",
	              format_duration(shares_total(others, "cpu_ns")).text);
	for (size_t row = 0; row < others->row_count; row++) {
		struct string name = sheet_text(others, row, "process");
		output_printf(out, INK_FAINT, "%s %s %s", row ? "," : ":", name.text ? name.text : "unknown",
		              format_duration(sheet_integer(others, row, "cpu_ns")).text);
	}
	output_end_line(out);
}

static bool lacks_source(const struct summary *summary, const char *name)
{
	const char *sources = facts_text(&summary->facts, "sources");
	return !facts_text(&summary->facts, FACT_FORMAT) && !(sources && strstr(sources, name));
}

// Whether most of the time of the functions that are listed is in code that a debug file would name.
static bool lacks_names(const struct summary *summary)
{
	int64_t lead_ns = 0;
	for (size_t row = 0; row < summary->functions->row_count; row++) {
		struct string function = sheet_text(summary->functions, row, "function");
		int64_t self_ns = sheet_integer(summary->functions, row, "self_ns");
		if (function.text && function.text[0] != '[')
			lead_ns += glance_has_symbol(function) ? -self_ns : self_ns;
	}
	return lead_ns > 0;
}

static void write_cpu(const struct summary *summary, struct output *out)
{
	int64_t cpu_ns = shares_total(summary->programs, "cpu_ns"), duration_ns = request_duration_ns(summary->request);
	output_end_line(out);
	bool is_plain = has_plain_weights(summary->request->model);
	output_printf(out, INK_STRONG, "%s", is_plain ? "Weight" : "CPU");
	const uint64_t *counts = summary->request->model->trace->row_counts;
	double cpus = duration_ns ? (double)cpu_ns / (double)duration_ns : 0;
	if (is_plain)
		output_printf(out, INK_PLAIN, ": %s, in the file's own unit", format_count(cpu_ns).text);
	else if (cpus > 1)
		output_printf(out, INK_PLAIN, ": %s, or %.2f CPUs on average", format_duration(cpu_ns).text, cpus);
	else if (cpu_ns)
		output_printf(out, INK_PLAIN, ": %s, or %.1f%% of one CPU", format_duration(cpu_ns).text, 100 * cpus);
	else if (lacks_source(summary, "samples") && lacks_source(summary, "switches"))
		output_printf(out, INK_PLAIN, ": not recorded; it needs the source 'samples' or 'switches'");
	else if (facts_text(&summary->facts, FACT_FORMAT) && !counts[EVENT_sample] && !counts[EVENT_switch])
		output_printf(out, INK_PLAIN, ": not in this file");
	else
		output_printf(out, INK_PLAIN, ": no use was recorded");
	int64_t interrupt_ns = shares_total(summary->programs, "interrupt_ns");
	if (interrupt_ns > cpu_ns / 20)
		output_printf(out, INK_PLAIN, "; %s more in interrupts", format_duration(interrupt_ns).text);
	if (summary->ready_ns > MAX(cpu_ns, duration_ns) / 20)
		output_printf(out, INK_PLAIN, "; %s spent queueing for a CPU", format_duration(summary->ready_ns).text);
	output_end_line(out);
	if (!is_plain)
		write_section(summary->programs, "cpu_ns percent process processes", out);
	if (summary->others && summary->others->row_count)
		write_others(summary->others, out);
	if (summary->functions->row_count && !is_plain)
		output_end_line(out);
	write_section(summary->functions, "self_ns self_percent total_percent function module", out);
	if (lacks_names(summary))
		output_paragraph(out, INK_FAINT, "For the missing names, %s.",
		                 summary->request->model->is_windows
		                         ? "give --symbols a folder of PDBs, or set _NT_SYMBOL_PATH"
		                         : "give --symbols the debug files, or set DEBUGINFOD_URLS");
}

static void write_waker(const struct sheet *sheet, size_t row, struct output *out)
{
	struct string kind = sheet_text(sheet->result, row, "waker_kind");
	struct string thread = sheet_text(sheet->result, row, "waker_thread");
	struct string place = sheet_text(sheet->result, row, "waker_place");
	if (!kind.text)
		return;
	output_spaces(out, sheet->indent + 9);
	output_printf(out, INK_FAINT, "woken by ");
	if (thread.text)
		output_text(out, INK_PLAIN, thread);
	else
		output_printf(out, INK_FAINT, "%s %s", kind.text[0] == 'i' ? "an" : "a", kind.text);
	if (place.text && strcmp(kind.text, "timer") != 0) {
		output_printf(out, INK_FAINT, " in ");
		output_text(out, INK_PLAIN, place);
	}
	output_end_line(out);
}

static const char *why_no_waits(const struct summary *summary)
{
	if (summary->request->model->trace->row_counts[EVENT_switch])
		return "none that matter";
	if (summary->request->model->is_windows)
		return "not recorded; they need xperf's flags CSWITCH+DISPATCHER, or wpr -start CPU";
	if (facts_text(&summary->facts, FACT_FORMAT))
		return "not in this file";
	return lacks_source(summary, "switches") ? "not recorded; they need the source 'switches'"
	                                         : "the trace has none";
}

static void write_waits(const struct summary *summary, struct output *out)
{
	output_end_line(out);
	output_printf(out, INK_STRONG, "Waits");
	if (!summary->waits->row_count)
		output_printf(out, INK_PLAIN, ": %s", why_no_waits(summary));
	output_end_line(out);
	if (summary->waits->row_count)
		sheet_write(&(struct sheet){summary->waits,
		                            .columns = out->width < WIDEST ? "wait_ns count waiter place"
		                                                           : "wait_ns count process thread place",
		                            .indent = 2, .plain_headings = true, .terse = true, .details = write_waker},
		            out);
}

static void write_spans(const struct result *spans, struct output *out)
{
	if (!spans || !spans->row_count)
		return;
	output_end_line(out);
	output_printf(out, INK_STRONG, "Spans");
	output_end_line(out);
	write_section(spans, "self_ns total_ns count name", out);
}

static void write_activity(const struct summary *summary, struct output *out)
{
	if (!summary->activity->row_count)
		return;
	output_end_line(out);
	output_printf(out, INK_STRONG, "Other activity");
	output_end_line(out);
	write_section(summary->activity, "duration_ns count size longest_ns activity report", out);
}

static void suggest(const struct request *request, const char *words, const char *option, struct string value,
                    struct output *out)
{
	SCOPED(buffer) struct buffer line = {0}, escaped = {0};
	buffer_add_text(&line, "  wholetrace report");
	shell_add_word(&line, string_of(request->path));
	buffer_printf(&line, " %s", words);
	text_escape(&escaped, value, SYNTAX_TERMINAL);
	if (value.text && value.length < WIDEST && escaped.count == value.length) {
		buffer_printf(&line, " %s", option);
		shell_add_word(&line, value);
	}
	static const struct {
		enum report_option option;
		const char *spelling;
	} filters[] = {{OPTION_PID, " --pid"}, {OPTION_PROCESS, " --process"}};
	for (size_t i = 0; i < COUNT_OF(filters); i++) {
		if (!request->options[filters[i].option])
			continue;
		buffer_add_text(&line, filters[i].spelling);
		shell_add_word(&line, string_of(request->options[filters[i].option]));
	}
	if (request->range_text) {
		buffer_add_text(&line, " --range");
		shell_add_word(&line, string_of(request->range_text));
	}
	output_command(out, string_in(&line));
}

static void write_next(const struct summary *summary, struct output *out)
{
	const struct request *request = summary->request;
	struct string none = {0};
	output_end_line(out);
	output_printf(out, INK_STRONG, "Next");
	output_end_line(out);
	if (facts_text(&summary->facts, FACT_TRANSITION) && !request->where)
		suggest(request, "boot", NULL, none, out);
	if (request->model->trace->row_counts[EVENT_heap_change] && summary->functions->row_count)
		suggest(request, "heap", NULL, none, out);
	if (summary->functions->row_count) {
		struct string function = sheet_text(summary->functions, 0, "function");
		bool dominates = sheet_value(summary->functions, 0, "self_percent").real >= DOMINANT_PERCENT;
		if (lacks_names(summary))
			suggest(request, "cpu --by module", NULL, none, out);
		else if (dominates && function.text && function.text[0] != '[')
			suggest(request, "cpu", "--function", function, out);
		else
			suggest(request, "cpu --tree", NULL, none, out);
		suggest(request, "flame -o flame.svg", NULL, none, out);
	}
	if (summary->waits->row_count)
		suggest(request, "waits --by waker", "--process",
		        request->where ? none : sheet_text(summary->waits, 0, "process"), out);
	if (summary->spans && summary->spans->row_count) {
		suggest(request, "spans --tree", NULL, none, out);
		suggest(request, "flame -o flame.svg", NULL, none, out);
	} else if (summary->has_periods)
		suggest(request, "events --by function", NULL, none, out);
	else if (!summary->functions->row_count && !summary->waits->row_count)
		suggest(request,
		        summary->activity->row_count ? sheet_text(summary->activity, 0, "report").text
		                                     : "processes --tree",
		        NULL, none, out);
}

// For scripts the sections are one table. Each names the columns that it takes these from.
static const struct {
	const char *name;
	enum column_type type;
} flat_columns[] = {{"section", TYPE_TEXT},      {"name", TYPE_TEXT},       {"value", TYPE_ANY},
                    {"percent", TYPE_PERCENT},   {"count", TYPE_COUNT},     {"module", TYPE_TEXT},
                    {"process", TYPE_TEXT},      {"thread", TYPE_TEXT},     {"waker_kind", TYPE_TEXT},
                    {"waker_thread", TYPE_TEXT}, {"waker_place", TYPE_TEXT}};

static void add_section(struct result *flat, const char *section, const struct result *rows, const char *name,
                        const char *value, const char *percent)
{
	const char *renamed[] = {NULL, name, value, percent};
	for (size_t row = 0; rows && row < rows->row_count; row++) {
		result_add(flat, value_text(string_of(section)));
		for (size_t i = 1; i < COUNT_OF(flat_columns); i++)
			result_add(flat,
			           sheet_value(rows, row, i < COUNT_OF(renamed) ? renamed[i] : flat_columns[i].name));
	}
}

static void write_flat(const struct summary *summary, struct output *out)
{
	SCOPED(result) struct result *flat = result_create(summary->request->model);
	for (size_t i = 0; i < COUNT_OF(flat_columns); i++)
		result_add_column(flat, flat_columns[i].name, flat_columns[i].type);
	SCOPED(result) struct result *findings = findings_list(flat->model, &summary->findings, summary->request->path);
	add_section(flat, "finding", findings, "kind", "evidence", "");
	add_section(flat, "stat", summary->facts.rows, "name", "value", "");
	add_section(flat, "process", summary->programs, "process", "cpu_ns", "percent");
	add_section(flat, "other_process", summary->others, "process", "cpu_ns", "percent");
	add_section(flat, "function", summary->functions, "function", "self_ns", "self_percent");
	add_section(flat, "wait", summary->waits, "place", "wait_ns", "");
	add_section(flat, "span", summary->spans, "name", "self_ns", "");
	add_section(flat, "activity", summary->activity, "activity", "duration_ns", "");
	sheet_write(&(struct sheet){flat}, out);
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	SCOPED(summary) struct summary summary = {request};
	if (!gather(&summary, err))
		return false;
	if (out->format != FORMAT_TEXT) {
		write_flat(&summary, out);
		return true;
	}
	if (out->width == WIDTH_UNLIMITED)
		out->width = WIDEST;
	write_recording(&summary, out);
	write_marks(summary.marks, out);
	output_end_line(out);
	findings_write(&summary.findings, request, FINDING_ROWS, out);
	write_cpu(&summary, out);
	write_waits(&summary, out);
	write_spans(summary.spans, out);
	write_activity(&summary, out);
	write_next(&summary, out);
	return true;
}

const struct report summary_report = {.help = "what is wrong, where the time went, and what to look at next",
                                      .options = TAKES(PID) | TAKES(PROCESS),
                                      .run = run};
