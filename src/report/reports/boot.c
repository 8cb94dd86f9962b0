// A boot, a shutdown or a sleep on one screen, or one part of it in full.
#include "base/shell.h"
#include "base/units.h"
#include "report/facts.h"
#include "report/report.h"
#include "report/sheet.h"
#include "report/transition.h"
#include "trace/transitions.h"

enum {
	OVERVIEW_ROWS = 8,
	WIDEST = 120
};

#define NAME_PART(name, title) #name,
static const char *const groupings[] = {TRANSITION_PARTS(NAME_PART) NULL};
#define TITLE_PART(name, title) title,
static const char *const titles[] = {TRANSITION_PARTS(TITLE_PART)};

static void add_time(struct buffer *text, const char *before, int64_t time_ns, const char *after)
{
	if (time_ns != MISSING)
		buffer_printf(text, "%s%s%s%s", text->count ? ", " : "", before, format_duration(time_ns).text, after);
}

static int64_t known_fact(const struct facts *facts, const char *name)
{
	return facts_integer(facts, name) ? facts_integer(facts, name) : MISSING;
}

static void describe_boot(const struct facts *facts, const struct result *phases, struct buffer *text)
{
	int64_t idle_ns = transition_time_until(phases, IDLE_PHASE);
	int64_t started_ns = transition_time_until(phases, SETTLING_PHASE);
	add_time(text, "started in ", started_ns == MISSING ? idle_ns : started_ns, "");
	add_time(text, "idle after ", idle_ns, "");
	if (idle_ns == MISSING)
		buffer_add_text(text, text->count ? ", and not idle when the trace ended"
		                                  : "still starting when the trace ended");
	add_time(text, "besides ", known_fact(facts, FACT_FIRMWARE), " in firmware");
	add_time(text, "besides ", known_fact(facts, FACT_LOADER), " in the boot loader");
}

static void write_heading(const struct request *request, const struct facts *facts, const struct result *phases,
                          struct output *out)
{
	const char *transition = facts_text(facts, FACT_TRANSITION), *host = facts_text(facts, "host");
	SCOPED(buffer) struct buffer text = {0};
	bool is_boot = transition && !strcmp(transition, "boot");
	add_time(&text, "", transition_time_in(phases, "suspend"), " to suspend");
	add_time(&text, "", transition_time_in(phases, ASLEEP_PHASE), " asleep");
	add_time(&text, "", transition_time_in(phases, "resume"), " to resume");
	if (request->range_text)
		buffer_printf(&text, "%sonly %s", text.count ? ", in " : "", request->range_text);
	else if (is_boot)
		describe_boot(facts, phases, &text);
	else if (!text.count && phases->row_count)
		add_time(&text, "", request->model->end_ns - sheet_integer(phases, 0, "time_ns"),
		         " until the recorder had to end");
	output_printf(out, INK_STRONG, "The %s of %s", transition ? transition : "sleep", host ? host : "a machine");
	output_paragraph(out, INK_PLAIN, "%s%s", text.count ? ": " : "", buffer_text(&text));
	if (facts_text(facts, "note"))
		output_paragraph(out, INK_PLAIN, "%s", facts_text(facts, "note"));
	if (facts_integer(facts, FACT_RECORDING_FROM))
		output_paragraph(out, INK_FAINT, "CPU and disk use are known from %s on, when the recorder was up.",
		                 format_duration(facts_integer(facts, FACT_RECORDING_FROM)).text);
	const char *initcalls = facts_text(facts, FACT_INITCALLS);
	if (initcalls && strcmp(initcalls, "all") != 0)
		output_paragraph(
		        out, INK_FAINT, "%s",
		        !strcmp(initcalls, "none")
		                ? "The kernel's own initcalls are missing: it was not booted with initcall_debug."
		                : "The first initcalls are missing: the kernel's log had overflowed.");
}

// Text leaves out a column that is empty in all of its rows.
static void write_rows(struct result *rows, size_t limit, bool is_overview, struct output *out)
{
	rows->full_row_count = rows->row_count;
	rows->row_count = MIN(rows->row_count, limit);
	SCOPED(buffer) struct buffer shown = {0};
	sheet_write(&(struct sheet){rows, .columns = sheet_filled_columns(rows, NULL, &shown), .plain_headings = true,
	                            .terse = is_overview, .indent = is_overview ? 2 : 0},
	            out);
}

static void write_next(const struct request *request, struct output *out)
{
	SCOPED(buffer) struct buffer line = {0};
	buffer_add_text(&line, "  wholetrace report");
	shell_add_word(&line, string_of(request->path));
	output_end_line(out);
	output_printf(out, INK_STRONG, "Next");
	output_end_line(out);
	static const char *const reports[] = {" boot --by unit", " processes --tree"};
	size_t start_length = line.count;
	for (size_t i = 0; i < COUNT_OF(reports); i++) {
		line.count = start_length;
		buffer_add_text(&line, reports[i]);
		output_command(out, string_in(&line));
	}
}

static bool write_overview(const struct request *request, struct output *out, struct error *err)
{
	SCOPED(facts) struct facts facts = {0};
	if (!facts_load(request->model, &facts, err))
		return false;
	out->width = out->width == WIDTH_UNLIMITED ? WIDEST : out->width;
	for (enum transition_part part = 0; part < PART_COUNT; part++) {
		SCOPED(result) struct result *rows = NULL;
		if (!transition_rows(request->model, request->range, part, &rows, err))
			return false;
		if (part == PART_phase && !rows->row_count && !facts_text(&facts, FACT_TRANSITION)) {
			output_paragraph(
			        out, INK_PLAIN,
			        "This trace has no boot, shutdown or sleep: 'wholetrace boot arm' records one.");
			return true;
		}
		if (part == PART_phase)
			write_heading(request, &facts, rows, out);
		if (!rows->row_count)
			continue;
		output_end_line(out);
		output_printf(out, INK_STRONG, "%s", titles[part]);
		output_end_line(out);
		bool is_whole = part == PART_phase || part == PART_chain;
		write_rows(rows, limit_rows(request->limit, out, is_whole ? DEFAULT_TEXT_ROWS : OVERVIEW_ROWS), true,
		           out);
	}
	write_next(request, out);
	return true;
}

static bool run(const struct request *request, struct output *out, struct error *err)
{
	if (!request->options[OPTION_BY] && out->format == FORMAT_TEXT)
		return write_overview(request, out, err);
	SCOPED(result) struct result *rows = NULL;
	if (!transition_rows(request->model, request->range, request->by, &rows, err))
		return false;
	write_rows(rows, limit_rows(request->limit, out, DEFAULT_TEXT_ROWS), false, out);
	return true;
}

const struct report boot_report = {.help = "a boot, shutdown or sleep: phases, and what was slow in them",
                                   .options = TAKES(BY) | TAKES(LIMIT),
                                   .groupings = groupings,
                                   .run = run};
