#include "report/report.h"
#include "cli/analysis.h"
#include "cli/habits.h"
#include "report/stack_measure.h"

#define DESCRIBE_OPTION(id, spelling, has_value) {spelling, has_value ? required_argument : no_argument},
static const struct option options[] = {REPORT_OPTIONS(DESCRIBE_OPTION){0}};
_Static_assert((int)OPTION_COUNT <= (int)ANALYSIS_MOST_OPTIONS, "struct analysis has room for each option");

static bool write_report(struct analysis *analysis, struct error *err)
{
	struct request request = {
	        .path = analysis->path, .range_text = analysis->range_text, .to_terminal = analysis->to_terminal};
	memcpy(request.options, analysis->options, sizeof(request.options));
	const struct report *report;
	if (!report_prepare(analysis->argument, &request, analysis->out.format, &report, err)) {
		if (analysis->argument)
			habit_explain(HABIT_REPORT, analysis->argument, err);
		return false;
	}
	if (!analysis_open(analysis, err))
		return false;
	request.model = analysis->model;
	request.range = analysis->range;
	request.has_regions = analysis->has_regions;
	return report_run(report, &request, &analysis->out, err);
}

static int run(const struct command *command, int argc, char **argv)
{
	return analysis_main(command, &(struct analysis_command){options, NULL, write_report}, argc, argv);
}

static void add_help(struct buffer *out)
{
	buffer_add_text(out, "\nReports:\n");
	report_describe_all(out);
}

// clang-format off
const struct command report_command = {
        .name = "report",
        .summary = "Explain a trace: summary, CPU time, waits, disk, files and more",
        .help = "Usage: wholetrace report FILE [REPORT] [OPTIONS]\n\n"
                "For most reports; the summary takes the first two:\n"
                "  --process NAME     only programs of this name\n"
                "  --pid PID,...      only these processes\n"
                "  --tid TID,...      only these threads (not for processes)\n"
                "  --where EXPR       only rows for which this SQL expression holds\n"
                "  --sort COLUMN      order by a column, such as ready_ns (not for flame)\n"
                "  --limit N          this many rows, or all\n\n"
                "For some, as the list of reports says:\n"
                "  --by GROUPING      what a row stands for, or what a flame graph of memory measures\n"
                "  --tree             as a tree of calls, spans or processes\n"
                "  --inverted         the call tree from its leaves\n"
                "  --function NAME    one function's callers and callees\n"
                "  --of SUBJECT       what a flame graph is of: " MEASURE_SUBJECTS "\n"
                "  --waits            the same as --of waits\n"
                "  --folded           a line for each stack, instead of SVG\n"
                "  --no-stacks        events without their stacks\n\n"
                "For every report:\n" ANALYSIS_HELP "\n"
                "Examples:\n"
                "  wholetrace report trace.wtr cpu --function malloc\n"
                "  wholetrace report trace.wtr waits --by waker --process redis-server\n"
                "  wholetrace report trace.wtr flame --range 2s..3s -o flame.svg\n",
        .add_help = add_help,
        .run = run,
};
// clang-format on
